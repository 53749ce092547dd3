#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <sys/un.h>

#include "expect.h"

static void internet(void)
{
	static struct sockaddr_in any_port = { AF_INET }, server, client;
	static struct sockaddr_in6 six = { AF_INET6, .sin6_addr = IN6ADDR_LOOPBACK_INIT };
	static socklen_t server_size = sizeof(server), client_size = sizeof(client);
	static struct linger linger = { 1, 2 };
	static char received[16];
	static int one = 1;
	int port, from;
	long result;

	expect(CALL(socket, AF_INET, SOCK_STREAM | SOCK_CLOEXEC, IPPROTO_TCP),
	       "socket(family: INET, type: STREAM|CLOEXEC, protocol: TCP)");
	expect(CALL(setsockopt, 3, SOL_TCP, TCP_NODELAY, &one, 4),
	       "setsockopt(fd: 3<socket:[%lu]>, level: TCP, optname: NODELAY, optval: [1], optlen: "
	       "4)",
	       inode_of(3));
	expect(CALL(setsockopt, 3, SOL_SOCKET, SO_LINGER, &linger, 8),
	       "setsockopt(fd: 3<socket:[%lu]>, level: SOCKET, optname: LINGER, "
	       "optval: {onoff: 1, linger: 2}, optlen: 8)",
	       inode_of(3));
	six.sin6_port = htons(443);
	expect(CALL(bind, 3, &six, sizeof(six)),
	       "bind(fd: 3<socket:[%lu]>, umyaddr: [::1]:443, addrlen: 28)", inode_of(3));
	any_port.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
	CALL(bind, 3, &any_port, sizeof(any_port));
	CALL(getsockname, 3, &server, &server_size);
	port = ntohs(server.sin_port);
	expect(CALL(listen, 3, 5), "listen(fd: 3<TCP:127.0.0.1:%d>, backlog: 5)", port);

	CALL(socket, AF_INET, SOCK_STREAM, 0);
	result = CALL(connect, 4, &server, sizeof(server));
	CALL(accept4, 3, &client, &client_size, SOCK_CLOEXEC);
	from = ntohs(client.sin_port);
	expect(result,
	       "connect(fd: 4<TCP:127.0.0.1:%d->127.0.0.1:%d>, uservaddr: 127.0.0.1:%d, addrlen: "
	       "16)",
	       from, port, port);
	expect(5,
	       "accept4(fd: 3<TCP:127.0.0.1:%d>, upeer_sockaddr: 127.0.0.1:%d, upeer_addrlen: "
	       "[16], flags: CLOEXEC)",
	       port, from);
	expect(CALL(sendto, 4, "hi", 2L, MSG_NOSIGNAL, 0L, 0),
	       "sendto(fd: 4<TCP:127.0.0.1:%d->127.0.0.1:%d>, buff: \"hi\", len: 2, flags: "
	       "NOSIGNAL, "
	       "addr: 0x0, addr_len: 0)",
	       from, port);
	expect(CALL(recvfrom, 5, received, 16L, MSG_PEEK, 0L, 0L),
	       "recvfrom(fd: 5<TCP:127.0.0.1:%d->127.0.0.1:%d>, ubuf: \"hi\", size: 16, flags: "
	       "PEEK, "
	       "addr: 0x0, addr_len: 0x0)",
	       port, from);
	expect(CALL(shutdown, 4, SHUT_WR),
	       "shutdown(fd: 4<TCP:127.0.0.1:%d->127.0.0.1:%d>, how: WR)", from, port);
}

static void local(void)
{
	static struct sockaddr_un named = { AF_UNIX, "/no/socket" };
	static struct sockaddr_un abstract = { AF_UNIX, "\0ttop-none" };
	static struct iovec data = { "ping", 4 };
	static struct msghdr message = { &named, sizeof(named), &data, 1 };
	static socklen_t size = sizeof(int);
	static int ends[2], type;

	expect(CALL(socketpair, AF_UNIX, SOCK_DGRAM, 0, ends),
	       "socketpair(family: UNIX, type: DGRAM, protocol: 0, usockvec: [6, 7])");
	expect(CALL(getsockopt, 6, SOL_SOCKET, SO_TYPE, &type, &size),
	       "getsockopt(fd: 6<socket:[%lu]>, level: SOCKET, optname: TYPE, optval: [2], "
	       "optlen: [4])",
	       inode_of(6));
	expect(CALL(connect, 6, &named, sizeof(named)),
	       "connect(fd: 6<socket:[%lu]>, uservaddr: /no/socket, addrlen: 110)", inode_of(6));
	expect(CALL(connect, 6, &abstract, 12),
	       "connect(fd: 6<socket:[%lu]>, uservaddr: @ttop-none, addrlen: 12)", inode_of(6));
	expect(CALL(sendmsg, 6, &message, MSG_DONTWAIT),
	       "sendmsg(fd: 6<socket:[%lu]>, msg: {name: /no/socket, iov: \"ping\"}, flags: "
	       "DONTWAIT)",
	       inode_of(6));
}

static void make_calls(void)
{
	internet();
	local();
}
