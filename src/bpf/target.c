#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <sys/stat.h>
#include <ttop/bpf/target.h>
#include <unistd.h>

#define SPARE_ROLES 1024
#define CACHED_MATCHES 4096
#define INITIAL_PID_NAMESPACE 0xeffffffcU

static void list_members(struct bpf_target *bpf, struct id_list *tids)
{
	if (!target_is_system(engine_target(bpf->engine)))
		engine_list_target_threads(bpf->engine, tids);
}

void bpf_target_configure(struct bpf_target *bpf)
{
	struct target_rules *rules = bpf->rules;
	const struct target *target = engine_target(bpf->engine);
	struct id_list tids = { 0 };
	struct stat namespace;

	rules->pid_namespace = stat("/proc/self/ns/pid", &namespace) ? INITIAL_PID_NAMESPACE :
								       (uint32_t) namespace.st_ino;
	rules->system = target_is_system(target);
	rules->by_comm = target->comm_glob;
	rules->by_cgroup = target_narrows_cgroup(target);
	if (target->uids.count <= KERNEL_UIDS)
		vector_for_each(uid, &target->uids)
			rules->uids[rules->uid_count++] = *uid;

	list_members(bpf, &tids);
	bpf_map__set_max_entries(bpf->roles,
				 (uint32_t)(2 * tids.count + target->spared.count + SPARE_ROLES));
	vector_free(&tids);
	if (rules->by_comm)
		bpf_map__set_max_entries(bpf->comm_matches, CACHED_MATCHES);
	if (rules->by_cgroup)
		bpf_map__set_max_entries(bpf->cgroup_matches, CACHED_MATCHES);
}

static int set_role(struct bpf_target *bpf, uint32_t key, uint8_t role, struct error *err)
{
	if (bpf_map_update_elem(bpf_map__fd(bpf->roles), &key, &role, BPF_ANY))
		return error_set(err,
				 "cannot name the target's threads to the kernel: %s. Try again.",
				 strerror(errno));
	return 0;
}

int bpf_target_add_tasks(struct bpf_target *bpf, struct error *err)
{
	pid_t waiting = engine_waiting_command(bpf->engine);
	int result = set_role(bpf, getpid() | ROLE_KEY_PROCESS, TASK_SPARED, err);
	struct id_list tids = { 0 };

	vector_for_each(pid, &engine_target(bpf->engine)->spared)
		result |= set_role(bpf, *pid | ROLE_KEY_PROCESS, TASK_SPARED, err);
	list_members(bpf, &tids);
	vector_for_each(tid, &tids)
		if (*tid != waiting)
			result |= set_role(bpf, *tid, TASK_MEMBER, err);
	if (waiting)
		result |= set_role(bpf, waiting, TASK_WAITING, err);
	vector_free(&tids);
	__atomic_add_fetch(&bpf->rules->generation, 1, __ATOMIC_SEQ_CST);
	return result;
}

void bpf_target_add_match(struct bpf_target *bpf, const struct task *task, const char comm[16],
			  uint64_t cgroup)
{
	const struct target *target = engine_target(bpf->engine);
	bool wanted;

	if (target->comm_glob) {
		wanted = target_wants_comm(target, task->comm);
		bpf_map_update_elem(bpf_map__fd(bpf->comm_matches), comm, &wanted, BPF_ANY);
	}
	if (target_narrows_cgroup(target) && target_settles_cgroup(target, task, &wanted))
		bpf_map_update_elem(bpf_map__fd(bpf->cgroup_matches), &cgroup, &wanted, BPF_ANY);
}
