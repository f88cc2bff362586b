// SPDX-License-Identifier: GPL-2.0-only
#include <unistd.h>

#include "source/input.h"

void mw_input_init(struct mw_input *input, int fd)
{
	*input = (struct mw_input){ fd };
	while (input->size < sizeof(input->head) - 1) {
		ssize_t got =
			read(fd, input->head + input->size, sizeof(input->head) - 1 - input->size);

		if (got <= 0)
			break;
		input->size += got;
	}
}

bool mw_input_has_path(const struct mw_input *input)
{
	return input->fd != STDIN_FILENO && lseek(input->fd, 0, SEEK_CUR) >= 0;
}
