/* The kernel's structures, as far as they are used. libbpf finds the members by name. */
#pragma once

#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

#ifdef __TARGET_ARCH_x86
struct pt_regs {
	unsigned long di, si, dx, r10, r8, r9, bx, cx, bp, r14, sp, ip, orig_ax;
};

struct thread_info {
	__u32 status;
};

struct thread_struct {
	unsigned long fsbase;
};
#else
struct pt_regs {
	__u64 regs[31], sp, pc, orig_x0;
	__s32 syscallno;
};

struct thread_info {
	unsigned long flags;
};

struct thread_struct {
	struct {
		unsigned long tp_value;
	} uw;
};
#endif

struct super_block {
	unsigned long s_magic;
	__u32 s_dev;
};

struct inode {
	unsigned long i_ino;
	__s64 i_size;
	__u32 i_generation;
	struct super_block *i_sb;
	void *i_private;
};

struct qstr {
	const unsigned char *name;
};

struct hlist_bl_node {
	struct hlist_bl_node **pprev;
};

struct dentry {
	struct hlist_bl_node d_hash;
	struct dentry *d_parent;
	struct qstr d_name;
	struct inode *d_inode;
};

struct vfsmount {
	struct dentry *mnt_root;
};

struct mount {
	struct mount *mnt_parent;
	struct dentry *mnt_mountpoint;
	struct vfsmount mnt;
	int mnt_id;
};

struct path {
	struct vfsmount *mnt;
	struct dentry *dentry;
};

struct file {
	struct path f_path;
	struct inode *f_inode;
	__s64 f_pos;
	void *private_data;
};

struct fdtable {
	unsigned int max_fds;
	struct file **fd;
};

struct files_struct {
	struct fdtable *fdt;
};

struct fs_struct {
	struct path root, pwd;
};

struct ns_common {
	unsigned int inum;
};

struct net {
	struct ns_common ns;
};

struct user_namespace {
	struct ns_common ns;
};

struct nsproxy {
	struct net *net_ns;
};

struct in6_addr {
	__u8 bytes[16];
};

struct sock_common {
	__be32 skc_daddr, skc_rcv_saddr;
	__be16 skc_dport;
	__u16 skc_num;
	unsigned short skc_family;
	unsigned char skc_state;
	unsigned char skc_ipv6only : 1;
	struct {
		struct net *net;
	} skc_net;
	struct in6_addr skc_v6_daddr, skc_v6_rcv_saddr;
};

struct sock {
	struct sock_common __sk_common;
	__u16 sk_protocol;
};

struct sockaddr_un {
	__u16 sun_family;
};

struct unix_address {
	int len;
	struct sockaddr_un name[];
};

struct unix_sock {
	struct unix_address *addr;
	struct sock *peer;
};

struct socket {
	struct sock *sk;
};

struct percpu_counter {
	__s64 count;
};

struct mm_struct {
	struct {
		void *vdso;
	} context;
	unsigned long mmap_base, start_code, end_code;
	unsigned long start_stack, arg_start, arg_end, env_end;
	unsigned long total_vm, data_vm, locked_vm;
	int map_count;
	struct percpu_counter rss_stat[4];
};

/* Before Linux 6.2. */
struct mm_struct___old {
	struct {
		struct {
			__s64 counter;
		} count[4];
	} rss_stat;
};

struct vm_area_struct {
	unsigned long vm_start, vm_end, vm_flags, vm_pgoff;
	struct file *vm_file;
};

struct linux_binprm {
	unsigned int secureexec : 1;
	unsigned int interp_flags;
};

/* It came with bpf_find_vma() and bpf_loop(), in Linux 5.17. */
struct mmap_unlock_irq_work {
	void *mm;
};

struct kernel_id {
	__u32 val;
};

struct group_info {
	int ngroups;
	struct kernel_id gid[];
};

struct counter64 {
	__s64 counter;
};

struct ucounts {
	struct counter64 rlimit[4];
};

struct cred {
	struct kernel_id uid, euid, fsuid, fsgid;
	struct {
		__u64 val;
	} cap_effective;
	struct group_info *group_info;
	struct user_namespace *user_ns;
	struct ucounts *ucounts;
};

struct pid_namespace {
	struct ns_common ns;
};

struct upid {
	int nr;
	struct pid_namespace *ns;
};

struct pid {
	unsigned int level;
	struct upid numbers[];
};

struct rlimit {
	unsigned long rlim_cur;
};

struct signal_struct {
	struct {
		int counter;
	} live;
	int group_exit_code;
	struct rlimit rlim[16];
	struct mm_struct *oom_mm;
	struct {
		struct {
			struct counter64 utime, stime;
		} cputime_atomic;
	} cputimer;
	unsigned int flags;
};

struct seccomp {
	int mode;
};

struct task_struct {
	struct thread_info thread_info;
	unsigned int flags;
	int pid, exit_code, pdeath_signal;
	__u64 start_time;
	struct nsproxy *nsproxy;
	struct mm_struct *mm;
	struct task_struct *group_leader;
	char comm[16];
	struct pid *thread_pid;
	const struct cred *cred;
	struct fs_struct *fs;
	struct files_struct *files;
	struct signal_struct *signal;
	struct seccomp seccomp;
	__u64 self_exec_id;
	unsigned long min_flt;
	void *perf_event_ctxp, *robust_list;
	unsigned long sas_ss_sp, sas_ss_size;
	struct thread_struct thread;
};

/* Before Linux 6.2, software events have a context of their own: the second. */
struct task_struct___contexts {
	void *perf_event_ctxp[2];
};

/* Later kernels keep the robust list here. */
struct task_struct___futex {
	struct {
		void *robust_list;
	} futex;
};

struct trace_event_call {
	void *data;
};

struct trace_event_file {
	struct trace_event_call *event_call;
};

struct syscall_metadata {
	int syscall_nr;
};

#pragma clang attribute pop

#define HAS_CALLBACKS bpf_core_type_exists(struct mmap_unlock_irq_work)
#define VM_READ 1
#define PF_KTHREAD 0x00200000
#define SIGNAL_GROUP_EXIT 4
#define AT_FDCWD (-100)
#define AF_UNIX 1
#define AF_INET 2
#define AF_INET6 10
#define TCP_SYN_SENT 2
#define SOL_SOCKET 1
#define SO_ERROR 4

static __always_inline const struct pt_regs *registers_of(struct task_struct *task)
{
	return (const struct pt_regs *)bpf_task_pt_regs(task);
}

static __always_inline __u64 robust_list_of(struct task_struct *task)
{
	struct task_struct___futex *later = (void *)task;

	if (bpf_core_field_exists(task->robust_list))
		return (__u64)BPF_CORE_READ(task, robust_list);
	if (bpf_core_field_exists(later->futex.robust_list))
		return (__u64)BPF_CORE_READ(later, futex.robust_list);
	return 0;
}

#ifdef __TARGET_ARCH_x86
static __always_inline bool in_compat_call(const struct task_struct *task)
{
	return task->thread_info.status & 2;
}

static __always_inline int call_number(const struct pt_regs *regs)
{
	return (int)regs->orig_ax;
}

static __always_inline void call_arguments(const struct pt_regs *regs, bool compat, __u64 *args)
{
	if (compat) {
		args[0] = (__u32)regs->bx;
		args[1] = (__u32)regs->cx;
		args[2] = (__u32)regs->dx;
		args[3] = (__u32)regs->si;
		args[4] = (__u32)regs->di;
		args[5] = (__u32)regs->bp;
		/* Merged loads would have no member for libbpf to relocate. */
		asm volatile("" ::: "memory");
		return;
	}
	args[0] = regs->di;
	args[1] = regs->si;
	args[2] = regs->dx;
	args[3] = regs->r10;
	args[4] = regs->r8;
	args[5] = regs->r9;
}

#define EXEC_KEEPS_NUMBER false
#define thread_pointer(task) ((task)->thread.fsbase)
#define goroutine_register(regs) ((regs)->r14)
#define stack_pointer(task, regs) ((regs)->sp)
#define instruction_pointer(regs) ((regs)->ip)
#else
static __always_inline bool in_compat_call(const struct task_struct *task)
{
	return task->thread_info.flags & 1 << 22;
}

static __always_inline int call_number(const struct pt_regs *regs)
{
	return regs->syscallno;
}

static __always_inline void call_arguments(const struct pt_regs *regs, bool compat, __u64 *args)
{
	__u64 width = compat ? 0xffffffff : ~0ULL;

	args[0] = regs->orig_x0 & width;
	args[1] = regs->regs[1] & width;
	args[2] = regs->regs[2] & width;
	args[3] = regs->regs[3] & width;
	args[4] = regs->regs[4] & width;
	args[5] = regs->regs[5] & width;
}

/* An exec that changes the ABI returns under the number that it had in the old one. */
#define EXEC_KEEPS_NUMBER true
#define thread_pointer(task) ((task)->thread.uw.tp_value)
#define goroutine_register(regs) ((regs)->regs[28])
#define instruction_pointer(regs) ((regs)->pc)

static __always_inline __u64 stack_pointer(const struct task_struct *task,
					   const struct pt_regs *regs)
{
	__u64 native = regs->sp, compat = regs->regs[13];

	/* Merged loads would have no member for libbpf to relocate. */
	asm volatile("" : "+r"(native), "+r"(compat));
	return in_compat_call(task) ? (__u32)compat : native;
}
#endif
