// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>

#include "base/vec.h"

/* Makes room for one zeroed item after the first @count. */
void *mw_vec_reserve(void *items, size_t *capacity, size_t count, size_t item_size)
{
	if (count == *capacity) {
		*capacity = max(2 * count, 4);
		items = mw_must(reallocarray(items, *capacity, item_size));
	}
	memset((char *)items + count * item_size, 0, item_size);
	return items;
}
