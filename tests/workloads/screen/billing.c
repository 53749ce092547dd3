/* A service with everyday troubles, for the README's screen. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#define NAMED_FRAME __attribute__((noinline))

static volatile int outcome;

static NAMED_FRAME void load_config(void)
{
	static const char *const directories[] = { "/etc/billing", "/usr/local/etc",
						   "/opt/billing" };
	char path[64];

	for (size_t i = 0; i < sizeof(directories) / sizeof(*directories); i++) {
		snprintf(path, sizeof(path), "%s/billing.conf", directories[i]);
		outcome = open(path, O_RDONLY);
	}
}

static NAMED_FRAME void db_open(void)
{
	/* Bound but not listening, so that the connection is refused and reaches nobody. */
	struct sockaddr_in address = { AF_INET, htons(15432), { htonl(INADDR_LOOPBACK) } };
	int closed = socket(AF_INET, SOCK_STREAM, 0), fd = socket(AF_INET, SOCK_STREAM, 0);

	if (!bind(closed, (struct sockaddr *)&address, sizeof(address)))
		outcome = connect(fd, (struct sockaddr *)&address, sizeof(address));
	close(fd);
	close(closed);
}

static NAMED_FRAME void read_auth(void)
{
	outcome = open("/etc/shadow", O_RDONLY | O_CLOEXEC);
}

int main(void)
{
	load_config();
	for (volatile int attempt = 0; attempt < 118; attempt++) /* never unrolled */
		db_open();
	outcome = open("/var/log/billing/today.log", O_WRONLY | O_APPEND);
	read_auth();
	pause();
	return 0;
}
