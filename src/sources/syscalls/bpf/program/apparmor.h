/* The AppArmor profile that confines the current task. */
#pragma once

#include "builder.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct cred___security {
	void *security;
};

struct aa_profile {
	long mode;
};

struct aa_proxy {
	struct aa_label *label;
};

struct aa_label {
	struct aa_proxy *proxy;
	char *hname;
	struct aa_profile *vec[];
};

#pragma clang attribute pop

#define APPARMOR_ENFORCE 0
/* Each security module keeps a word or so with the credentials, in an order that varies. */
#define SECURITY_WORDS 4

/* Writes the name only if a profile is enforced. */
__noinline int read_apparmor_profile(struct task_facts *out)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct cred___security *cred = (void *)BPF_CORE_READ(task, cred);
	struct aa_label *words[SECURITY_WORDS] = {};
	struct aa_profile *profile = NULL;

	if (!out || !bpf_core_type_exists(struct aa_label))
		return 0;
	bpf_probe_read_kernel(words, sizeof(words), BPF_CORE_READ(cred, security));
	for (int i = 0; i < SECURITY_WORDS; i++) {
		struct aa_label *label = words[i];

		/* Only a label is pointed back at by its proxy. */
		if (!label || BPF_CORE_READ(label, proxy, label) != label)
			continue;
		bpf_core_read(&profile, sizeof(profile), &label->vec);
		if (profile && BPF_CORE_READ(profile, mode) == APPARMOR_ENFORCE)
			bpf_probe_read_kernel_str(out->apparmor_profile,
						  sizeof(out->apparmor_profile),
						  BPF_CORE_READ(label, hname));
		break;
	}
	return 0;
}
