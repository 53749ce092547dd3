/* Descriptors, modes and the structures of the file calls. */
#include <fcntl.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <ttop/base/escape.h>

#include "decode.h"

#define PIDFS_MAGIC 0x50494446

static void format_components(struct buffer *out, const struct item *file)
{
	const char *first = item_data(file), *end = first + file->length;

	if (file->flags & ITEM_CUT)
		buffer_add_text(out, "...");
	if (end == first)
		buffer_add_char(out, '/');
	while (end > first) {
		const char *name = end - 1;

		while (name > first && name[-1])
			name--;
		buffer_add_char(out, '/');
		buffer_add(out, name, end - 1 - name);
		end = name;
	}
	if (file->flags & ITEM_DELETED)
		buffer_add_text(out, " (deleted)");
}

static void format_inode(struct buffer *out, const char *kind, uint64_t inode)
{
	buffer_add_text(out, kind);
	buffer_add_text(out, ":[");
	buffer_add_unsigned(out, inode);
	buffer_add_char(out, ']');
}

/* As /proc/PID/fd names them, but for Internet sockets. */
static void format_unnamed(struct buffer *out, const struct item *item)
{
	size_t start = out->length;
	struct unnamed_file file;

	item_copy(&file, sizeof(file), item);
	file.name[sizeof(file.name) - 1] = '\0';
	switch (file.magic) {
	case PIPEFS_MAGIC:
		format_inode(out, "pipe", file.inode);
		break;
	case SOCKFS_MAGIC:
		format_socket(out, &file);
		if (out->length == start)
			format_inode(out, "socket", file.inode);
		break;
	case NSFS_MAGIC:
		format_inode(out, "namespace", file.inode);
		break;
	case PIDFS_MAGIC:
		buffer_add_text(out, "anon_inode:[pidfd]");
		break;
	default:
		buffer_add_text(out, file.magic == ANON_INODE_FS_MAGIC ? "anon_inode:" : "/");
		buffer_add_text(out, file.name);
	}
}

void format_file(struct buffer *out, const struct item *file)
{
	if (file->kind == ITEM_FILE_COMPONENTS)
		format_components(out, file);
	else if (file->kind == ITEM_FILE_UNNAMED)
		format_unnamed(out, file);
	else
		buffer_add(out, item_data(file), file->length);
}

enum value_kind decode_fd(struct decoding *d)
{
	if (!d->file)
		return decode_int(d);
	buffer_add_signed(d->text, (int32_t)d->number);
	buffer_add_char(d->text, '<');
	escape_text(d->text, d->file->text, d->file->length);
	buffer_add_char(d->text, '>');
	return VALUE_LABELLED;
}

enum value_kind decode_dirfd(struct decoding *d)
{
	if ((int32_t)d->number != AT_FDCWD)
		return decode_fd(d);
	buffer_add_text(d->text, "CWD");
	return VALUE_TEXT;
}

enum value_kind decode_fd_pair(struct decoding *d)
{
	int32_t pair[2];

	item_copy(pair, sizeof(pair), d->memory);
	buffer_printf(d->text, "[%d, %d]", pair[0], pair[1]);
	return VALUE_TEXT;
}

void format_mode(struct buffer *out, uint32_t mode)
{
	if (mode & S_IFMT) {
		constants_format_named(out, "file_type", mode & S_IFMT);
		buffer_add_char(out, '|');
	}
	buffer_printf(out, "0%03o", mode & 07777);
}

enum value_kind decode_mode(struct decoding *d)
{
	format_mode(d->text, (uint16_t)d->number);
	return VALUE_TEXT;
}

/* The flags are the argument before it. */
enum value_kind decode_create_mode(struct decoding *d)
{
	uint64_t flags = d->record->args[d->index - 1];

	return flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? decode_mode(d) : VALUE_NONE;
}

enum value_kind decode_open_how(struct decoding *d)
{
	struct open_how how;

	item_copy(&how, sizeof(how), d->memory);
	buffer_add_text(d->text, "{flags: ");
	constants_format_named(d->text, "open", how.flags);
	if (how.mode)
		buffer_printf(d->text, ", mode: 0%03llo", how.mode);
	buffer_add_text(d->text, ", resolve: ");
	constants_format_named(d->text, "resolve", how.resolve);
	buffer_add_char(d->text, '}');
	return VALUE_TEXT;
}

enum value_kind decode_stat(struct decoding *d)
{
	struct stat status;

	item_copy(&status, sizeof(status), d->memory);
	buffer_add_text(d->text, "{mode: ");
	format_mode(d->text, status.st_mode);
	buffer_add_text(d->text, ", size: ");
	buffer_add_signed(d->text, status.st_size);
	buffer_add_char(d->text, '}');
	return VALUE_TEXT;
}

static enum value_kind decode_lock(struct decoding *d)
{
	struct flock lock;

	if (!item_holds(d->memory, offsetof(struct flock, l_pid)))
		return VALUE_HEX;
	item_copy(&lock, sizeof(lock), d->memory);
	buffer_add_text(d->text, "{type: ");
	constants_format_named(d->text, "lock_type", (uint16_t)lock.l_type);
	buffer_add_text(d->text, ", whence: ");
	constants_format_named(d->text, "whence", (uint16_t)lock.l_whence);
	buffer_printf(d->text, ", start: %ld, len: %ld}", lock.l_start, lock.l_len);
	return VALUE_TEXT;
}

enum value_kind decode_fcntl_arg(struct decoding *d)
{
	switch ((uint32_t)d->record->args[1]) {
	case F_GETFD:
	case F_GETFL:
	case F_GETOWN:
	case F_GETSIG:
	case F_GETLEASE:
	case F_GETPIPE_SZ:
	case F_GET_SEALS:
		return VALUE_NONE;
	case F_DUPFD:
	case F_DUPFD_CLOEXEC:
	case F_SETOWN:
	case F_SETPIPE_SZ:
		return decode_int(d);
	case F_SETFD:
		return decode_as(d, constants_find("fd_flags"));
	case F_SETFL:
		return decode_as(d, constants_find("open"));
	case F_ADD_SEALS:
		return decode_as(d, constants_find("seals"));
	case F_SETLEASE:
		return decode_as(d, constants_find("lock_type"));
	case F_SETSIG:
		return decode_signal(d);
	default:
		return decode_lock(d);
	}
}

enum value_kind decode_ioctl_arg(struct decoding *d)
{
	int32_t number;

	if (!item_holds(d->memory, sizeof(number)))
		return VALUE_HEX;
	item_copy(&number, sizeof(number), d->memory);
	buffer_printf(d->text, "[%d]", number);
	return VALUE_TEXT;
}

/* Most file systems take text here, and the others a structure. */
enum value_kind decode_mount_data(struct decoding *d)
{
	return item_holds(d->memory, 0) ? decode_string(d) : VALUE_HEX;
}
