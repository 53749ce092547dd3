#include <arpa/inet.h>
#include <linux/filter.h>
#include <netinet/tcp.h>
#include <sys/un.h>

#include "expect.h"

static struct iovec parts[] = { { "first-", 6 }, { "second", 6 } };
static unsigned long near, far;

static void vectors(void)
{
	static char head[4], tail[20], unused[8];
	static struct iovec into[] = { { head, 4 }, { tail, 20 }, { unused, 8 } }, many[40];
	static struct iovec wild[] = { { "ok", 2 }, { (void *)8, 3 } };
	char shown[512] = "";

	memset(tail, '#', sizeof(tail));
	CALL(writev, 3, parts, 2);
	expect(CALL(readv, 4, into, 3),
	       "readv(fd: 4<socket:[%lu]>, vec: [\"firs\", \"t-second\", \"\"], vlen: 3)", far);
	expect(CALL(readv, 4, into, 1),
	       "readv(fd: 4<socket:[%lu]>, vec: [{base: %#lx, len: 4}], vlen: 1)", far,
	       ADDRESS(head));
	expect(CALL(writev, -1, wild, 2),
	       "writev(fd: -1, vec: [\"ok\", {base: 0x8, len: 3}], vlen: 2)");
	for (size_t i = 0; i < 40; i++)
		many[i] = (struct iovec){ "x", 1 };
	for (size_t i = 0; i < 32; i++)
		snprintf(shown + 5 * i, sizeof(shown) - 5 * i, "\"x\", ");
	expect(CALL(writev, -1, many, 40), "writev(fd: -1, vec: [%s...], vlen: 40)", shown);
}

static void control_messages(void)
{
	static struct {
		struct cmsghdr head;
		int fds[2];
	} rights = { { CMSG_LEN(8), SOL_SOCKET, SCM_RIGHTS }, { 3, 4 } }, room;
	static char text[8];
	static struct iovec into = { text, sizeof(text) };
	static struct msghdr sent = { NULL, 0, parts, 2, &rights, sizeof(rights) };
	static struct msghdr received = { NULL, 0, &into, 1, &room, sizeof(room) };
	static struct msghdr nothing = { NULL, 0, &into, 1 };

	expect(CALL(sendmsg, 3, &sent, 0),
	       "sendmsg(fd: 3<socket:[%lu]>, msg: {iov: [\"first-\", \"second\"], control: "
	       "[{len: 24, level: SOCKET, type: RIGHTS, data: [3, 4]}]}, flags: 0)",
	       near);
	expect(CALL(recvmsg, 4, &received, 0),
	       "recvmsg(fd: 4<socket:[%lu]>, msg: {iov: \"first-se\", control: "
	       "[{len: 24, level: SOCKET, type: RIGHTS, data: [5, 6]}], flags: TRUNC}, flags: 0)",
	       far);
	expect(CALL(recvmsg, 4, &nothing, 0),
	       "recvmsg(fd: 4<socket:[%lu]>, msg: {namelen: 0, iovlen: 1, controllen: 0}, flags: "
	       "0)",
	       far);
}

static void batches(void)
{
	static struct sockaddr_in to = { AF_INET, 0x0900, { 0x0100007f } };
	static struct mmsghdr unsent = { { &to, sizeof(to), parts, 2 }, 77 };
	static struct mmsghdr sent[] = { { { NULL, 0, parts, 2 } }, { { NULL, 0, parts, 1 } } };
	static char text[3][16];
	static struct iovec into[] = { { text[0], 16 }, { text[1], 16 }, { text[2], 16 } };
	static struct mmsghdr received[] = { { { NULL, 0, &into[0], 1 } },
					     { { NULL, 0, &into[1], 1 } },
					     { { NULL, 0, &into[2], 1 } } };

	expect(CALL(sendmmsg, -1, &unsent, 1, 0), "sendmmsg(fd: -1, mmsg: [{hdr: {name: "
						  "127.0.0.1:9, iov: [\"first-\", \"second\"]}}], "
						  "vlen: 1, flags: 0)");
	expect(CALL(sendmmsg, 3, sent, 2, 0),
	       "sendmmsg(fd: 3<socket:[%lu]>, mmsg: [{hdr: {iov: [\"first-\", \"second\"]}, len: "
	       "12}, "
	       "{hdr: {iov: \"first-\"}, len: 6}], vlen: 2, flags: 0)",
	       near);
	expect(CALL(recvmmsg, 4, received, 3, 0, 0L),
	       "recvmmsg(fd: 4<socket:[%lu]>, mmsg: [{hdr: {iov: \"first-second\"}, len: 12}, "
	       "{hdr: {iov: \"first-\"}, len: 6}], vlen: 3, flags: 0, timeout: 0x0)",
	       far);
}

static void options(void)
{
	static struct sock_filter code[] = { BPF_STMT(BPF_LD | BPF_H | BPF_ABS, 12),
					     BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 0x800, 0, 1),
					     BPF_STMT(BPF_RET | BPF_K, 0) };
	static struct sock_fprog program = { 3, code };
	static struct ip_mreq group = { { 0x010000e0 }, { 0x0100007f } };
	static struct ucred peer;
	static socklen_t size = 100;
	static int one = 1;

	expect(CALL(setsockopt, -1, SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof(program)),
	       "setsockopt(fd: -1, level: SOCKET, optname: ATTACH_FILTER, optval: {len: 3, filter: "
	       "[{code: LD|H|ABS, k: 0xc}, {code: JMP|K|JEQ, jf: 1, k: 0x800}, "
	       "{code: RET|K, k: 0x0}]}, optlen: 16)");
	expect(CALL(setsockopt, -1, SOL_IP, IP_ADD_MEMBERSHIP, &group, sizeof(group)),
	       "setsockopt(fd: -1, level: IP, optname: ADD_MEMBERSHIP, "
	       "optval: {multiaddr: 224.0.0.1, address: 127.0.0.1}, optlen: 8)");
	expect(CALL(setsockopt, -1, SOL_TCP, TCP_SAVE_SYN, &one, -1),
	       "setsockopt(fd: -1, level: TCP, optname: SAVE_SYN, optval: %#lx, optlen: -1)",
	       ADDRESS(&one));
	expect(CALL(getsockopt, 3, SOL_SOCKET, SO_PEERCRED, &peer, &size),
	       "getsockopt(fd: 3<socket:[%lu]>, level: SOCKET, optname: PEERCRED, "
	       "optval: {pid: %d, uid: %u, gid: %u}, optlen: [100] => [12])",
	       near, getpid(), getuid(), getgid());
}

static void make_calls(void)
{
	int ends[2];

	socketpair(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK, 0, ends);
	near = inode_of(3);
	far = inode_of(4);
	vectors();
	control_messages();
	batches();
	options();
}
