#include "message.h"
#include <errno.h>
#include <sys/socket.h>

union descriptor_room {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(sizeof(int))];
};

bool message_send(int socket, struct message message, const void *bytes, int fd)
{
	struct iovec parts[] = { { &message, sizeof(message) }, { (void *)bytes, message.size } };
	union descriptor_room room = { .bytes = { 0 } };
	struct msghdr header = { .msg_iov = parts, .msg_iovlen = ARRAY_SIZE(parts) };

	if (fd >= 0) {
		room.header.cmsg_len = CMSG_LEN(sizeof(fd));
		room.header.cmsg_level = SOL_SOCKET;
		room.header.cmsg_type = SCM_RIGHTS;
		memcpy(CMSG_DATA(&room.header), &fd, sizeof(fd));
		header.msg_control = &room;
		header.msg_controllen = sizeof(room);
	}
	while (parts[0].iov_len || parts[1].iov_len) {
		ssize_t sent = sendmsg(socket, &header, MSG_NOSIGNAL);

		if (sent < 0 && errno != EINTR)
			return false;
		if (sent > 0) {
			header.msg_control = NULL;
			header.msg_controllen = 0;
		}
		for (struct iovec *part = parts; sent > 0; part++) {
			size_t done = MIN((size_t)sent, part->iov_len);

			part->iov_base = (char *)part->iov_base + done;
			part->iov_len -= done;
			sent -= (ssize_t)done;
		}
	}
	return true;
}

static bool receive_all(int socket, void *out, size_t size, int *fd)
{
	for (size_t done = 0; done < size;) {
		union descriptor_room room;
		struct msghdr header = { .msg_iov =
						 &(struct iovec){ (char *)out + done, size - done },
					 .msg_iovlen = 1,
					 .msg_control = &room,
					 .msg_controllen = sizeof(room) };
		ssize_t got = recvmsg(socket, &header, MSG_CMSG_CLOEXEC);

		if (!got || (got < 0 && errno != EINTR))
			return false;
		if (got > 0 && header.msg_controllen >= CMSG_LEN(sizeof(*fd)))
			memcpy(fd, CMSG_DATA(&room.header), sizeof(*fd));
		done += MAX(got, 0);
	}
	return true;
}

bool message_receive(int socket, struct message *message, struct buffer *bytes, int *fd)
{
	*fd = -1;
	buffer_clear(bytes);
	if (!receive_all(socket, message, sizeof(*message), fd) ||
	    !receive_all(socket, buffer_reserve(bytes, message->size), message->size, fd))
		return false;
	bytes->length = message->size;
	return true;
}
