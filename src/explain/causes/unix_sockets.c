/* Unix sockets and pipes: who has the address, stale socket files, a reader that has left. */
#include <errno.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <ttop/base/text.h>

#include "rules.h"
#include "src/explain/facts/holders.h"
#include "src/explain/facts/path_use.h"
#include "src/explain/facts/sockets.h"

/* A socket goes by the name that it was bound to, which can be relative. */
static bool has_file_name(const struct socket_state *socket, const struct path_walk *walk)
{
	char name[UNIX_NAME_BYTES + 1] = "";

	memcpy(name, socket->name, socket->name_length);
	return !strcmp(path_basename(name), path_basename(walk->path.data));
}

static bool has_file(const struct socket_state *socket, const struct path_walk *walk,
		     const struct statx *file)
{
	if (!socket->file_inode)
		return !strncmp(socket->name, walk->path.data, UNIX_NAME_BYTES);
	return socket->file_inode == (uint32_t)file->stx_ino && has_file_name(socket, walk);
}

/* Completes a sentence about an address that @socket has, or with NULL about one that none has. */
static bool say_state(struct inquiry *inquiry, const struct socket_state *socket, bool is_file)
{
	bool listens = socket && socket->state == TCP_LISTEN;

	if (!socket && inquiry->error == ECONNREFUSED)
		return say(inquiry, is_file ? " is a stale socket file: nobody listens on it" :
					      ": nobody listens on it");
	if (!socket)
		return is_file && inquiry->error == EADDRINUSE &&
		       say(inquiry, " is a stale socket file: no process in its network namespace "
				    "listens on it");
	if (inquiry->error == ECONNREFUSED ?
		    listens :
		    inquiry->error == EAGAIN && !(listens && socket->queued > socket->backlog))
		return false;
	say(inquiry, ": ");
	say_socket_owners(inquiry, socket->inode,
			  listens			 ? "listens on it" :
			  inquiry->error == ECONNREFUSED ? "has bound it, but does not listen" :
							   "has bound it");
	return inquiry->error != EAGAIN ||
	       say(inquiry, ", but its accept queue is full: %u waiting, backlog %u",
		   socket->queued, socket->backlog);
}

static bool explain_address(struct inquiry *inquiry, const struct path_walk *walk,
			    const struct statx *file)
{
	const struct evidence *evidence = inquiry->evidence;
	const char *name = (const char *)&evidence->input + offsetof(struct sockaddr_un, sun_path);
	size_t length = evidence->input_size - offsetof(struct sockaddr_un, sun_path);
	const struct socket_state *owner = NULL;
	struct sockets sockets = { 0 };
	bool found = sockets_list_unix(
		&sockets, inquiry_network_member(inquiry, evidence->descriptor.network_namespace));

	vector_for_each(socket, &sockets)
		if (socket->inode != evidence->descriptor.inode &&
		    (walk ? has_file(socket, walk, file) :
			    socket->name_length == length && !memcmp(socket->name, name, length)))
			owner = socket;
	/* Without its inode, a socket of a like name could be the one. */
	vector_for_each(socket, &sockets)
		if (walk && !owner && !socket->file_inode && has_file_name(socket, walk))
			found = false;
	if (walk)
		say(inquiry, "%s", walk->path.data);
	else
		say_unix_name(inquiry, name, length);
	found = found && say_state(inquiry, owner, walk);
	vector_free(&sockets);
	return found;
}

static bool explain_file(struct inquiry *inquiry, const struct path_use *use,
			 struct path_walk *walk)
{
	struct statx file;

	if (walk->end != WALK_FOUND || status_of(walk->fd, NULL, &file))
		return false;
	if (S_ISSOCK(file.stx_mode))
		return explain_address(inquiry, walk, &file);
	say_mode(inquiry, walk->path.data, walk->path.length, walk->fd);
	return inquiry->error != EAGAIN && say(inquiry, ", which is no socket");
}

bool unix_address_fails(struct inquiry *inquiry)
{
	const struct evidence *evidence = inquiry->evidence;
	const size_t name_offset = offsetof(struct sockaddr_un, sun_path);

	if (evidence->input.ss_family != AF_UNIX || evidence->input_size <= name_offset)
		return false;
	return ((const char *)&evidence->input)[name_offset] ?
		       any_call_path(inquiry, explain_file) :
		       explain_address(inquiry, NULL, NULL);
}

bool pipe_has_no_reader(struct inquiry *inquiry)
{
	const char *name = field_text(inquiry, "fd_path");

	inquiry->at_call = true;
	return name && starts_with(name, "pipe:") &&
	       say(inquiry, "every reader of %s has closed it or ended", name);
}
