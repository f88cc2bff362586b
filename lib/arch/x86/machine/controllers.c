// SPDX-License-Identifier: GPL-2.0-only
/*
 * Generations are told apart by the CPU's model. The aliases in sysfs will not do: Linux 6.1 gives
 * Sapphire Rapids none, and some drivers give Granite Rapids those that count half of its traffic.
 */
#include <stdio.h>

#include "base/file.h"
#include "machine/counters/controllers.h"

#define INTEL_BOXES "uncore_imc_[0-9]*"
/* The kernel's numbers for the vendors. */
#define VENDOR_INTEL 0
#define VENDOR_AMD 2

/* clang-format off */
#define INTEL(models)		"GenuineIntel-6-@(" models ")"
#define READ(terms)		{ MW_DRAM_READ, terms }
#define WRITE(terms)		{ MW_DRAM_WRITE, terms }
#define ACTIVATE(terms)		{ MW_DRAM_ACTIVATE, terms }
#define PRECHARGE(terms)	{ MW_DRAM_PRECHARGE, terms }
#define READ_HALF(terms)	{ MW_DRAM_READ, terms, .counts_half_lines = true }
#define WRITE_HALF(terms)	{ MW_DRAM_WRITE, terms, .counts_half_lines = true }

const struct mw_controller_kind mw_controller_kinds[] = {
	{ "Haswell-EP to Cascade Lake", INTEL("3F|4F|55|56"), INTEL_BOXES,
	  { READ("event=0x04,umask=0x03"), WRITE("event=0x04,umask=0x0c"),
	    ACTIVATE("event=0x01,umask=0x0b"), PRECHARGE("event=0x02,umask=0x01") },
	  .counts_banks = true },
	{ "Sandy Bridge-EP and Ivy Bridge-EP", INTEL("2D|3E"), INTEL_BOXES,
	  { READ("event=0x04,umask=0x03"), WRITE("event=0x04,umask=0x0c"),
	    PRECHARGE("event=0x02,umask=0x01") } },
	{ "Ice Lake-SP", INTEL("6A|6C|86"), INTEL_BOXES,
	  { READ("event=0x04,umask=0x0f"), WRITE("event=0x04,umask=0x30"),
	    ACTIVATE("event=0x01,umask=0x0b"), PRECHARGE("event=0x02,umask=0x0c") } },
	{ "Sapphire and Emerald Rapids", INTEL("8F|CF"), INTEL_BOXES,
	  { READ("event=0x05,umask=0xcf"), WRITE("event=0x05,umask=0xf0"),
	    ACTIVATE("event=0x02,umask=0xff"), PRECHARGE("event=0x03,umask=0x77") } },
	/* Each channel has two sub-channels, with events of their own. */
	{ "Granite Rapids, Sierra and Clearwater Forest", INTEL("AD|AE|AF|B6|DD"), INTEL_BOXES,
	  { READ("event=0x05,umask=0xcf"), READ("event=0x06,umask=0xcf"),
	    WRITE("event=0x05,umask=0xf0"), WRITE("event=0x06,umask=0xf0"),
	    ACTIVATE("event=0x02,umask=0xf7"), PRECHARGE("event=0x03,umask=0xf7") },
	  MW_ORDER_PAIRS },
	{ "Alder and Raptor Lake", INTEL("97|9A|B7|BA|BE|BF"), INTEL_BOXES,
	  { READ("event=0x22"), WRITE("event=0x23"),
	    ACTIVATE("event=0x26"), PRECHARGE("event=0x27") } },
	/* From here on a CAS command moves 32 or 64 bytes, so the data is counted instead. */
	{ "Meteor Lake to Panther Lake", INTEL("AA|AC|B5|BD|C5|C6|CC|D5|E5"), INTEL_BOXES,
	  { READ_HALF("event=0x3a"), WRITE_HALF("event=0x3b"),
	    ACTIVATE("event=0x26"), PRECHARGE("event=0x27") } },
	{ "Nova Lake", "GenuineIntel-18-[13]", INTEL_BOXES,
	  { READ_HALF("event=0x3a"), WRITE_HALF("event=0x3b") } },
	{ "Tiger Lake", INTEL("8C|8D"), "uncore_imc_free_running*",
	  { READ("event=0xff,umask=0x20"), WRITE("event=0xff,umask=0x30") } },
	{ "Intel client, Sandy Bridge to Rocket Lake",
	  INTEL("2A|3A|3C|3D|45|46|47|4E|5E|7D|7E|8E|9D|9E|A5|A6|A7"), "uncore_imc",
	  { READ("event=0x01"), WRITE("event=0x02") } },
	/* Its precharge event has no filter for conflicts. Zen 3 is in family 25, without these PMUs. */
	{ "AMD, Zen 4 to Zen 6", "AuthenticAMD-2[56]-*", "amd_umc_[0-9]*",
	  { READ("event=0x0a,rdwrmask=1"), WRITE("event=0x0a,rdwrmask=2"),
	    ACTIVATE("event=0x05") },
	  MW_ORDER_UNKNOWN },
	{},
};
/* clang-format on */

/* The kernel's drivers go by the same three numbers. */
void mw_own_cpu_model(char model[MW_CPU_MODEL_SIZE])
{
	unsigned int vendor, family, number;
	char text[64];

	mw_read_text(text, sizeof(text), "/sys/devices/system/cpu/modalias");
	/* NOLINTNEXTLINE(cert-err34-c): four digits cannot overflow. */
	if (sscanf(text, "cpu:type:x86,ven%4xfam%4xmod%4x", &vendor, &family, &number) != 3)
		snprintf(model, MW_CPU_MODEL_SIZE, "not named in sysfs");
	else
		snprintf(model, MW_CPU_MODEL_SIZE, "%s-%u-%X",
			 vendor == VENDOR_INTEL ? "GenuineIntel" :
			 vendor == VENDOR_AMD	? "AuthenticAMD" :
						  "other",
			 family, number);
}
