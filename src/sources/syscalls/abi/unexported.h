/*
 * What is part of the ABI but in none of the headers that the kernel exports. The structures have
 * the kernel's names, so that a test can compare them with its BTF.
 */
#pragma once

#include <linux/types.h>
#include <linux/version.h>
#include <stddef.h>
#include <stdint.h>

/* Calls of Linux 7.3. All ABIs number new calls alike. */
#define __NR_fchroot 472

/* The exported headers expect these from the C library. */
#define sockaddr_storage __kernel_sockaddr_storage
#define MSG_FIN 0x200

typedef int pid_t;
typedef unsigned short sa_family_t;

struct sockaddr {
	sa_family_t sa_family;
	char sa_data[14];
};

struct user_msghdr {
	void *msg_name;
	int msg_namelen;
	struct iovec *msg_iov;
	size_t msg_iovlen;
	void *msg_control;
	size_t msg_controllen;
	unsigned int msg_flags;
};

struct mmsghdr {
	struct user_msghdr msg_hdr;
	unsigned int msg_len;
};

struct cmsghdr {
	size_t cmsg_len;
	int cmsg_level, cmsg_type;
};

struct ucred {
	__u32 pid, uid, gid;
};

struct linger {
	int l_onoff, l_linger;
};

struct linux_dirent64 {
	__u64 d_ino;
	__s64 d_off;
	unsigned short d_reclen;
	unsigned char d_type;
};

struct linux_dirent {
	unsigned long d_ino, d_off;
	unsigned short d_reclen;
};

struct file_handle {
	__u32 handle_bytes;
	int handle_type;
};

/* The exported struct sigaction is that of the old call. */
struct rt_sigaction {
	void *sa_handler;
	unsigned long sa_flags;
	void *sa_restorer;
	__u64 sa_mask;
};
