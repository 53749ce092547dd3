/* The file behind a descriptor, as it is during the call. */
#pragma once

#include <linux/magic.h>

#include "builder.h"

#define PATH_STEPS 96
#define NAME_BYTES 256

static __always_inline struct file *file_of(int fd)
{
	struct fdtable *table = bpf_get_current_task_btf()->files->fdt;
	struct file *file = NULL;

	if ((unsigned int)fd < table->max_fds)
		bpf_probe_read_kernel(&file, sizeof(file), table->fd + (unsigned int)fd);
	return file;
}

static __always_inline struct file *file_of_argument(const struct record_builder *builder, int fd)
{
	return builder && builder->file ? builder->file : file_of(fd);
}

static __always_inline struct sock *socket_of(struct file *file)
{
	struct socket *socket = BPF_CORE_READ(file, private_data);

	if (BPF_CORE_READ(file, f_inode, i_sb, s_magic) != SOCKFS_MAGIC)
		return NULL;
	return BPF_CORE_READ(socket, sk);
}

/* Moves one name or one mount towards the task's root. Returns 0 once it is there. */
__noinline int step_up(struct record_builder *builder)
{
	struct fs_struct *fs = bpf_get_current_task_btf()->fs;
	struct dentry *dentry, *parent;
	struct vfsmount *visible;
	long length;

	if (!builder)
		return 0;
	dentry = builder->dentry;
	visible = builder->mount;
	if (dentry == fs->root.dentry && visible == fs->root.mnt)
		return 0;
	if (dentry == BPF_CORE_READ(visible, mnt_root)) {
		long offset = __builtin_preserve_field_info(((struct mount *)0)->mnt,
							    BPF_FIELD_BYTE_OFFSET);
		struct mount *mount = (void *)visible - offset;
		struct mount *above = BPF_CORE_READ(mount, mnt_parent);

		builder->dentry = BPF_CORE_READ(mount, mnt_mountpoint);
		builder->mount = (void *)above + offset;
		return above != mount;
	}
	parent = BPF_CORE_READ(dentry, d_parent);
	if (parent == dentry)
		return 0;
	length = bpf_probe_read_kernel_str(buffer_end(&builder->out), NAME_BYTES,
					   BPF_CORE_READ(dentry, d_name.name));
	if (length > 0)
		builder->out.used += length;
	builder->dentry = parent;
	return 1;
}

/* Adds the path of the builder's dentry and mount. */
__noinline int add_path(struct record_builder *builder, __u32 argument)
{
	struct dentry *dentry;
	__u16 flags = ITEM_CUT;

	if (!builder)
		return 0;
	dentry = builder->dentry;
	if (!BPF_CORE_READ(dentry, d_hash.pprev) && BPF_CORE_READ(dentry, d_parent) != dentry)
		flags |= ITEM_DELETED;
	item_begin(builder, ITEM_FILE_COMPONENTS, argument);
	for (int i = 0; i < PATH_STEPS && builder->out.used - builder->item < STRING_BYTES; i++) {
		if (!step_up(builder)) {
			item_end(builder, flags & ~ITEM_CUT);
			return 0;
		}
	}
	item_end(builder, flags);
	return 0;
}

static __always_inline void describe_socket(struct unnamed_file *out, struct sock *socket)
{
	struct sock_common *common = (struct sock_common *)socket;

	out->family = BPF_CORE_READ(common, skc_family);
	out->protocol = BPF_CORE_READ(socket, sk_protocol);
	out->local_port = BPF_CORE_READ(common, skc_num);
	out->peer_port = BPF_CORE_READ(common, skc_dport);
	if (out->family == AF_INET) {
		bpf_core_read(out->local, 4, &common->skc_rcv_saddr);
		bpf_core_read(out->peer, 4, &common->skc_daddr);
	} else if (out->family == AF_INET6 && bpf_core_field_exists(common->skc_v6_daddr)) {
		bpf_core_read(out->local, 16, &common->skc_v6_rcv_saddr);
		bpf_core_read(out->peer, 16, &common->skc_v6_daddr);
	}
}

/* Adds the address that a Unix socket's peer is bound to, as the descriptor's payload. */
static __always_inline void add_unix_peer(struct record_builder *builder, __u32 argument,
					  struct unix_sock *socket)
{
	struct unix_sock *peer;
	struct unix_address *address;
	__u64 length;

	if (!bpf_core_type_exists(struct unix_sock))
		return;
	peer = (struct unix_sock *)BPF_CORE_READ(socket, peer);
	address = peer ? BPF_CORE_READ(peer, addr) : NULL;
	if (!address)
		return;
	length = at_most((__u32)BPF_CORE_READ(address, len), SOCKADDR_BYTES);
	item_begin(builder, ITEM_PAYLOAD, argument);
	bpf_core_read(buffer_end(&builder->out), length, &address->name);
	builder->out.used += length;
	item_end(builder, 0);
}

__noinline int add_descriptor(struct record_builder *builder, __u32 argument, int fd)
{
	struct file *file = file_of_argument(builder, fd);
	struct unnamed_file *unnamed;
	struct vfsmount *mount;
	struct sock *socket = NULL;
	struct dentry *dentry;
	struct inode *inode;

	if (!builder || !file)
		return 0;
	builder->dentry = dentry = BPF_CORE_READ(file, f_path.dentry);
	builder->mount = mount = BPF_CORE_READ(file, f_path.mnt);
	if (BPF_CORE_READ(dentry, d_parent) != dentry || BPF_CORE_READ(mount, mnt_root) == dentry)
		return add_path(builder, argument);

	item_begin(builder, ITEM_FILE_UNNAMED, argument);
	unnamed = buffer_end(&builder->out);
	inode = BPF_CORE_READ(file, f_inode);
	unnamed->magic = BPF_CORE_READ(inode, i_sb, s_magic);
	unnamed->inode = BPF_CORE_READ(inode, i_ino);
	unnamed->family = 0;
	if (unnamed->magic == SOCKFS_MAGIC) {
		struct socket *outer = BPF_CORE_READ(file, private_data);

		socket = BPF_CORE_READ(outer, sk);
		describe_socket(unnamed, socket);
	}
	bpf_probe_read_kernel_str(unnamed->name, sizeof(unnamed->name),
				  BPF_CORE_READ(dentry, d_name.name));
	builder->out.used += sizeof(*unnamed);
	item_end(builder, 0);
	if (unnamed->family == AF_UNIX)
		add_unix_peer(builder, argument, (struct unix_sock *)socket);
	return 0;
}

static __always_inline void add_working_directory(struct record_builder *builder)
{
	struct fs_struct *fs = bpf_get_current_task_btf()->fs;

	builder->dentry = fs->pwd.dentry;
	builder->mount = fs->pwd.mnt;
	add_path(builder, ITEM_CWD);
}
