/* The server of the README's first example. It does not say why it cannot start. */
#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>

static __attribute__((noinline)) int open_port(const char *port)
{
	struct sockaddr_in address = { AF_INET,
				       htons((uint16_t)strtoul(port, NULL, 10)),
				       { htonl(INADDR_LOOPBACK) } };
	int fd = socket(AF_INET, SOCK_STREAM, 0);

	return bind(fd, (struct sockaddr *)&address, sizeof(address)) ? -1 : fd;
}

int main(void)
{
	if (open_port(getenv("PORT") ?: "8080") >= 0)
		return 0;
	fputs("startup failed\n", stderr);
	return 1;
}
