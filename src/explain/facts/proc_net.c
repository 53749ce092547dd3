#include "proc_net.h"

#include <netinet/tcp.h>
#include <ttop/base/file.h>

#define MAX_TABLE_BYTES (16 * MIB)

/* Cuts off the next word of a line; "" at its end. */
static char *next_word(char **line)
{
	char *word = *line + strspn(*line, " "), *end = word + strcspn(word, " ");

	*line = end + !!*end;
	*end = '\0';
	return word;
}

/* "0100007F:1B63": words of the address in the machine's byte order, then the port. */
static struct endpoint parse_endpoint(const char *text)
{
	size_t digits = strcspn(text, ":");
	uint32_t words[4] = { 0 };

	for (size_t i = 0; i < MIN(digits / 8, ARRAY_SIZE(words)); i++) {
		char word[9] = "";

		memcpy(word, text + 8 * i, 8);
		words[i] = (uint32_t)strtoul(word, NULL, 16);
	}
	return endpoint_make(digits == 8 ? AF_INET : AF_INET6, words,
			     (uint16_t)strtoul(text + digits + !!text[digits], NULL, 16));
}

static bool read_table(struct sockets *out, pid_t member, const char *name, uint32_t states,
		       uint16_t local_port, uint16_t peer_port)
{
	enum {
		LOCAL = 1,
		PEER,
		STATE,
		INODE = 9,
		COLUMNS
	};
	struct buffer table = { 0 };
	bool is_whole = !file_read(&table, MAX_TABLE_BYTES, "/proc/%d/net/%s", member, name) &&
			table.length < MAX_TABLE_BYTES;

	for (char *rest = table.data, *line; (line = strsep(&rest, "\n"));) {
		char *words[COLUMNS];

		for (size_t i = 0; i < COLUMNS; i++)
			words[i] = next_word(&line);

		struct socket_state socket = { (uint32_t)strtoul(words[INODE], NULL, 10),
					       (uint8_t)strtoul(words[STATE], NULL, 16),
					       .local = parse_endpoint(words[LOCAL]),
					       .peer = parse_endpoint(words[PEER]) };

		if (socket.local.port && (!local_port || socket.local.port == local_port) &&
		    (!peer_port || socket.peer.port == peer_port) &&
		    states >> socket.state % 32 & 1)
			vector_push(out, socket);
	}
	buffer_free(&table);
	return is_whole;
}

bool proc_net_list(struct sockets *out, pid_t member, int protocol, uint32_t states,
		   uint16_t local_port, uint16_t peer_port)
{
	bool is_tcp = protocol == IPPROTO_TCP;

	if (!is_tcp && protocol != IPPROTO_UDP)
		return false;
	/* A kernel without IPv6 has no such table. */
	read_table(out, member, is_tcp ? "tcp6" : "udp6", states, local_port, peer_port);
	return read_table(out, member, is_tcp ? "tcp" : "udp", states, local_port, peer_port);
}

bool proc_net_list_unix(struct sockets *out, pid_t member)
{
	enum {
		FLAGS = 3,
		STATE = 5,
		INODE,
		COLUMNS
	};
	const unsigned long accepts = 1 << 16, unconnected = 1;
	struct buffer table = { 0 };
	bool is_whole = !file_read(&table, MAX_TABLE_BYTES, "/proc/%d/net/unix", member) &&
			table.length < MAX_TABLE_BYTES;

	for (char *rest = table.data, *line; (line = strsep(&rest, "\n"));) {
		char *words[COLUMNS];

		for (size_t i = 0; i < COLUMNS; i++)
			words[i] = next_word(&line);
		if (!*line || strtoul(words[STATE], NULL, 16) != unconnected)
			continue;

		struct socket_state socket = {
			(uint32_t)strtoul(words[INODE], NULL, 10),
			strtoul(words[FLAGS], NULL, 16) & accepts ? TCP_LISTEN : TCP_CLOSE,
			.name_length = strnlen(line, UNIX_NAME_BYTES),
		};

		/* An abstract name has "@" for each NUL. */
		for (size_t i = 0; i < socket.name_length; i++)
			socket.name[i] = (char)(*line == '@' && line[i] == '@' ? '\0' : line[i]);
		vector_push(out, socket);
	}
	buffer_free(&table);
	return is_whole;
}
