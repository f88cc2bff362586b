// SPDX-License-Identifier: GPL-2.0-only
/*
 * PEBS and IBS for a guest that has neither. For tests only.
 *
 * It has the real drivers' sysfs files, refusals, constraints, sample flags and data_src encodings, and calls
 * the overflow handler from a real NMI. Each step that a program writes is one sample, whatever the
 * period, so it shows nothing about rates, throttling or skid. It counts only Skylake's stall
 * events, at scripted rates.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/miscdevice.h>
#include <linux/uaccess.h>

/* One unit, since the kernel's headers take most of the time to compile, for each of three kernels. */
/* NOLINTBEGIN(bugprone-suspicious-include) */
#include "pmu_checks.c"
#include "pmu_constraints.c"
#include "pmu_counters.c"
#include "pmu_data_src.c"
#include "pmu_samples.c"
#include "pmu_sysfs.c"
/* NOLINTEND(bugprone-suspicious-include) */

static const char *const model_names[] = { "skylake",	     "icelake",	   "sapphire_rapids",
					   "granite_rapids", "lunar_lake", "sierra_forest",
					   "zen3",	     "zen4" };

static char *model_name = "skylake";
module_param_named(model, model_name, charp, 0444);
MODULE_PARM_DESC(
	model,
	"skylake, icelake, sapphire_rapids, granite_rapids, lunar_lake, sierra_forest, zen3 or zen4");

static ssize_t write_step(struct file *file, const char __user *from, size_t size, loff_t *offset)
{
	struct step step;

	if (size != sizeof(step))
		return -EINVAL;
	if (copy_from_user(&step, from, size))
		return -EFAULT;
	if (step.kind >= NR_STEP_KINDS)
		return -EINVAL;
	if (step.kind == STEP_KERNEL_LOAD) {
		step.ip = (unsigned long)write_step;
		step.addr = (unsigned long)current;
	}

	local_irq_disable();
	emulated_pmu_play(&step);
	local_irq_enable();
	return size;
}

static const struct file_operations step_operations = {
	.owner = THIS_MODULE,
	.write = write_step,
};

static struct miscdevice step_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = KBUILD_MODNAME,
	.fops = &step_operations,
	.mode = 0666,
};

static struct pmu pmu = {
	.module = THIS_MODULE,
	.task_ctx_nr = perf_hw_context,
	.event_init = event_init,
	.add = event_add,
	.del = event_del,
	.start = event_start,
	.stop = event_stop,
	.read = event_read,
};

static int register_pmu(void)
{
	pmu.attr_groups = model_directories();
#ifdef PERF_PMU_CAP_HETEROGENEOUS_CPUS
	/* Linux 6.1 otherwise warns of a second hardware PMU when this is loaded again. */
	pmu.capabilities |= PERF_PMU_CAP_HETEROGENEOUS_CPUS;
#endif
	if (!is_ibs())
		return perf_pmu_register(&pmu, model == LUNAR_LAKE ? "cpu_core" : "cpu",
					 PERF_TYPE_RAW);

	pmu.capabilities |= PERF_PMU_CAP_NO_EXCLUDE;
	/* There, IBS cannot follow a task. */
	if (KERNEL_BEFORE(6, 2))
		pmu.task_ctx_nr = perf_invalid_context;
	return perf_pmu_register(&pmu, "ibs_op", -1);
}

static int __init emulated_pmu_init(void)
{
	int err = match_string(model_names, ARRAY_SIZE(model_names), model_name);

	if (err < 0)
		return err;
	model = err;

	err = register_nmi_handler(NMI_LOCAL, handle_nmi, 0, KBUILD_MODNAME);
	if (err)
		return err;
	err = register_pmu();
	if (err)
		goto out_nmi;
	err = misc_register(&step_device);
	if (err)
		goto out_pmu;
	return 0;

out_pmu:
	perf_pmu_unregister(&pmu);
out_nmi:
	unregister_nmi_handler(NMI_LOCAL, KBUILD_MODNAME);
	return err;
}

static void __exit emulated_pmu_exit(void)
{
	misc_deregister(&step_device);
	perf_pmu_unregister(&pmu);
	unregister_nmi_handler(NMI_LOCAL, KBUILD_MODNAME);
}

module_init(emulated_pmu_init);
module_exit(emulated_pmu_exit);
MODULE_DESCRIPTION("Emulated PEBS and IBS for memwatch's tests");
MODULE_LICENSE("GPL");
