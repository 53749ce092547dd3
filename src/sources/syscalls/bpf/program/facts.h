/* Notes what the cause of a failed call may need, while the task and its files still exist. */
#pragma once

#include <linux/errno.h>

#include "apparmor.h"
#include "arguments.h"
#include "drops.h"
#include "remarks.h"

#define RLIMIT_NOFILE 7
#define VM_WRITE 2
#define SECCOMP_MODE_FILTER 2
/* A program that is out of descriptors often fails in a tight loop. */
#define SAMPLE_INTERVAL_NS 100000000

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct file___flags {
	unsigned int f_flags;
};

struct ipc_namespace {
	struct ns_common ns;
};

struct nsproxy___ipc {
	struct ipc_namespace *ipc_ns;
};

#pragma clang attribute pop

const volatile bool want_causes;
const volatile __u32 page_bytes;

#define begin_facts(builder, kind) (item_begin(builder, kind, 0), buffer_end(&(builder)->out))

static __always_inline void end_facts(struct record_builder *builder, __u32 size)
{
	builder->out.used += size;
	item_end(builder, 0);
}

__noinline int add_task_facts(struct record_builder *builder)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct vfsmount *visible = task->fs->root.mnt;
	struct dentry *root = task->fs->root.dentry;
	const struct cred *cred = task->cred;
	struct mm_struct *mm = task->mm;
	struct task_facts *out;

	if (!builder)
		return 0;
	out = begin_facts(builder, ITEM_TASK_FACTS);
	bpf_core_read(out->limits, sizeof(out->limits), &task->signal->rlim);
	out->mapped_pages = mm->total_vm;
	out->data_pages = mm->data_vm;
	out->locked_pages = mm->locked_vm;
	out->stack_top = mm->env_end;
	out->mappings = mm->map_count;
	out->user_tasks = 0;
	if (bpf_core_field_exists(((struct ucounts *)0)->rlimit))
		bpf_core_read(&out->user_tasks, sizeof(out->user_tasks), &cred->ucounts->rlimit);
	out->root_inode = root->d_inode->i_ino;
	out->root_device = root->d_inode->i_sb->s_dev;
	out->root_is_mount = visible->mnt_root == root;
	out->network_namespace = task->nsproxy->net_ns->ns.inum;
	out->user_namespace = cred->user_ns->ns.inum;
	out->has_seccomp_filter = bpf_core_field_exists(task->seccomp.mode) &&
				  task->seccomp.mode == SECCOMP_MODE_FILTER;

	struct mount *mount =
		(void *)BPF_CORE_READ(task, fs, root.mnt) -
		__builtin_preserve_field_info(((struct mount *)0)->mnt, BPF_FIELD_BYTE_OFFSET);
	struct nsproxy___ipc *namespaces = (void *)BPF_CORE_READ(task, nsproxy);
	const struct task_state *state = bpf_task_storage_get(&states, task, NULL, 0);

	out->root_mount = BPF_CORE_READ(mount, mnt_id);
	out->ipc_namespace = BPF_CORE_READ(namespaces, ipc_ns, ns.inum);
	out->has_landlock = state && state->has_landlock;
	out->apparmor_profile[0] = 0;
	if (builder->head.result == -EACCES)
		read_apparmor_profile(out);
	end_facts(builder, sizeof(*out));
	return 0;
}

__noinline int add_descriptor_facts(struct record_builder *builder, int fd)
{
	struct file *file = file_of_argument(builder, fd);
	struct descriptor_facts *out;

	if (!builder || !file)
		return 0;
	out = begin_facts(builder, ITEM_DESCRIPTOR_FACTS);
	out->inode = BPF_CORE_READ(file, f_inode, i_ino);
	out->size = BPF_CORE_READ(file, f_inode, i_size);
	out->position = BPF_CORE_READ(file, f_pos);
	out->flags = BPF_CORE_READ((struct file___flags *)file, f_flags);

	struct sock_common *socket = (struct sock_common *)socket_of(file);

	out->network_namespace = socket ? BPF_CORE_READ(socket, skc_net.net, ns.inum) : 0;
	out->is_ipv6_only = socket && BPF_CORE_READ_BITFIELD_PROBED(socket, skc_ipv6only);
	out->send_buffer = SOCKET_STATE(socket, sk_sndbuf);
	out->receive_buffer = SOCKET_STATE(socket, sk_rcvbuf);
	recall_drops(out->drops, (struct sock *)socket);
	end_facts(builder, sizeof(*out));
	return 0;
}

__noinline int add_sampled_file(struct record_builder *builder, __u64 limit, __u32 index)
{
	if (!builder || index >= limit || builder->out.used > ARGUMENTS_LIMIT - 2 * STRING_BYTES)
		return 0;
	return add_descriptor(builder, 0,
			      limit <= SAMPLED_FILES ? index : index * limit / SAMPLED_FILES);
}

/* One item that holds an item for each of the sampled descriptors that is open. */
__noinline int add_open_files(struct record_builder *builder, struct task_state *state)
{
	__u64 limit = bpf_get_current_task_btf()->signal->rlim[RLIMIT_NOFILE].rlim_cur;
	__u64 now_ns = bpf_ktime_get_ns();

	if (!builder || !state || now_ns - state->sampled_ns < SAMPLE_INTERVAL_NS)
		return 0;
	state->sampled_ns = now_ns;
	builder->file = NULL;
	item_begin(builder, ITEM_OPEN_FILES, 0);
	builder->outer_item = builder->item;
	for (__u32 i = 0; i < SAMPLED_FILES; i++)
		add_sampled_file(builder, limit, i);
	builder->item = builder->outer_item;
	item_end(builder, 0);
	return 0;
}

/* Measures a page's worth of a word of an exec. Returns 0 once there is nothing left to do. */
__noinline int measure_piece(struct record_builder *builder)
{
	if (!builder)
		return 0;

	struct exec_measure *at = &builder->exec;
	int pointer_size = builder->head.flags & RECORD_COMPAT ? 4 : 8;
	__u64 word = 0;
	long length;

	if (at->list && bpf_probe_read_user(&word, pointer_size, (void *)at->list))
		return 0;
	if (!word) {
		at->facts.is_complete = at->in_environment;
		at->list = at->environment;
		at->in_environment = true;
		at->index = 0;
		return !at->facts.is_complete;
	}
	length = read_string(buffer_end(&builder->out), PAGE_BYTES + 1, word + at->length);
	if (length < 0)
		return 0;
	at->length += length - (length > PAGE_BYTES);
	if (length > PAGE_BYTES)
		return 1;
	if (at->length > at->facts.longest) {
		at->facts.longest = at->length;
		at->facts.longest_index = at->index;
		at->facts.longest_is_variable = at->in_environment;
		read_string(at->facts.longest_start, sizeof(at->facts.longest_start), word);
	}
	at->facts.bytes += at->length;
	at->facts.words++;
	at->index++;
	at->length = 0;
	at->list += pointer_size;
	return 1;
}

/* Loops in global functions multiply, but are verified once each. */
__noinline int measure_some(struct record_builder *builder)
{
	for (int i = 0; i < 128; i++)
		if (!measure_piece(builder))
			return 0;
	return 1;
}

__noinline int add_exec_facts(struct record_builder *builder, __u64 arguments, __u64 environment)
{
	if (!builder)
		return 0;
	__builtin_memset(&builder->exec, 0, sizeof(builder->exec));
	builder->exec.list = arguments;
	builder->exec.environment = environment;
	for (int i = 0; i < 256 && measure_some(builder); i++)
		;
	bpf_probe_read_kernel(begin_facts(builder, ITEM_EXEC_FACTS), sizeof(struct exec_facts),
			      &builder->exec.facts);
	end_facts(builder, sizeof(struct exec_facts));
	return 0;
}

struct constant_place {
	__u64 address;
	struct file *file;
	struct unread_path_facts facts;
};

static long note_constant_place(struct task_struct *task, struct vm_area_struct *area,
				struct constant_place *place)
{
	place->file = area->vm_flags & VM_WRITE ? NULL : BPF_CORE_READ(area, vm_file);
	place->facts.offset = area->vm_pgoff * page_bytes + place->address - area->vm_start;
	return 0;
}

/* A call that a filter refuses never touches its path, so a constant's page can be absent. */
__noinline int add_unread_path(struct record_builder *builder, __u32 argument, __u64 address)
{
	struct constant_place place = { address };
	char first;

	if (!builder || !HAS_CALLBACKS || !bpf_probe_read_user(&first, 1, (void *)address))
		return 0;
	bpf_find_vma(bpf_get_current_task_btf(), address, note_constant_place, &place, 0);

	struct file *file = place.file;

	if (!file)
		return 0;
	place.facts.inode = BPF_CORE_READ(file, f_inode, i_ino);
	item_begin(builder, ITEM_PAYLOAD, argument);
	*(struct unread_path_facts *)buffer_end(&builder->out) = place.facts;
	end_facts(builder, sizeof(place.facts));
	builder->dentry = BPF_CORE_READ(file, f_path.dentry);
	builder->mount = BPF_CORE_READ(file, f_path.mnt);
	return add_path(builder, argument);
}

static __always_inline bool is_relative_unix_address(__u64 pointer)
{
	struct {
		__u16 family;
		char path[2];
	} start = {};

	bpf_probe_read_user(&start, sizeof(start), (void *)pointer);
	return start.family == AF_UNIX && start.path[0] && start.path[0] != '/';
}

__noinline int add_failure_facts(struct record_builder *builder, struct task_state *state,
				 const struct call_plan *plan, __u32 error)
{
	if (!want_causes || !builder || !plan)
		return 0;

	const __u64 *args = builder->head.args;
	bool has_directory = plan->captures[0].kind == CAPTURE_DIRFD;

	add_task_facts(builder);
	if (builder->file ||
	    (plan->captures[0].kind == CAPTURE_FD && builder->head.kind == RECORD_CALL))
		add_descriptor_facts(builder, (int)args[0]);
	if (builder->head.kind == RECORD_CALL || builder->head.kind == RECORD_NETLINK)
		add_remarks(builder);
	if (plan->captures[1].flags & CAPTURE_IS_ADDRESS && is_relative_unix_address(args[1]))
		add_working_directory(builder);
	if (!(builder->head.flags & RECORD_TIMED) &&
	    (has_directory ? plan->captures[1].kind : plan->captures[0].kind) == CAPTURE_PATH)
		add_unread_path(builder, has_directory, has_directory ? args[1] : args[0]);
	if (error == EMFILE)
		add_open_files(builder, state);
	else if (error == E2BIG && plan->flags & PLAN_EXECUTES)
		add_exec_facts(builder, has_directory ? args[2] : args[1],
			       has_directory ? args[3] : args[2]);
	return 0;
}
