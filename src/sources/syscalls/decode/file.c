/* Descriptors, modes, directory entries and mounts. */
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <ttop/base/escape.h>

#include "decoders.h"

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
	if (!d->argument->file)
		return decode_signed(d);
	buffer_add_signed(d->text, (int32_t)d->number);
	buffer_add_char(d->text, '<');
	escape_text(d->text, d->argument->file->text, d->argument->file->length);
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

enum value_kind decode_mode(struct decoding *d)
{
	uint16_t mode = (uint16_t)d->number;

	if (mode & S_IFMT) {
		constants_format_named(d->text, "file_type", mode & S_IFMT);
		buffer_add_char(d->text, '|');
	}
	buffer_add_char(d->text, '0');
	for (int shift = mode & 07000 ? 9 : 6; shift >= 0; shift -= 3)
		buffer_add_char(d->text, (char)('0' + (mode >> shift & 7)));
	return VALUE_TEXT;
}

/* The flags are the argument before it. */
enum value_kind decode_create_mode(struct decoding *d)
{
	uint64_t flags = record_of(d)->args[d->argument->index - 1];

	return flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? decode_mode(d) : VALUE_NONE;
}

/* The low byte of the minor number lies below the major number, and its rest above. */
enum value_kind decode_device(struct decoding *d)
{
	uint32_t device = (uint32_t)d->number;

	buffer_printf(d->text, "%u:%u", device >> 8 & 0xfff, (device & 0xff) | device >> 20 << 8);
	return VALUE_TEXT;
}

enum value_kind decode_file_nanoseconds(struct decoding *d)
{
	decode_nanoseconds(d);
	if (d->number != UTIME_NOW && d->number != UTIME_OMIT)
		return VALUE_SIGNED;
	buffer_add_text(d->text, d->number == UTIME_NOW ? "NOW" : "OMIT");
	return VALUE_TEXT;
}

/* If nobody holds the lock, the kernel sets only the type. */
enum value_kind decode_held_lock(struct decoding *d)
{
	if (member_named(d, "type").number == F_UNLCK)
		d->bytes.size = member_named(d, "pid").bytes.address - d->bytes.address;
	return decode_structure(d);
}

/* The name follows the member @last. An old entry has its type in its last byte. */
static void add_entry(struct decoding *entry, const char *last, bool is_old)
{
	struct view before = member_named(entry, last).bytes;

	structure_open(entry);
	if (is_old) {
		add_label(entry->text, "type");
		add_named(entry, "entry_type", view_rest(entry->bytes, entry->bytes.size - 1));
	}
	add_label(entry->text, "name");
	add_named(entry, "text",
		  view_rest(entry->bytes, before.address + before.size - entry->bytes.address));
	structure_close(entry);
}

static enum value_kind decode_directory(struct decoding *d, bool is_old)
{
	const struct argument_type *type =
		argument_type_find(is_old ? "linux_dirent" : "linux_dirent64");
	struct view rest = d->bytes;
	size_t count = 0;

	buffer_add_char(d->text, '[');
	for (;; count++) {
		struct decoding entry = decoding_within(d, type, rest);
		size_t length = member_named(&entry, "reclen").number;

		if (!length || length > rest.size)
			break;
		buffer_add_text(d->text, count ? ", " : "");
		entry.bytes = view_part(rest, 0, length);
		add_entry(&entry, is_old ? "reclen" : "type", is_old);
		rest = view_rest(rest, length);
	}
	if (rest.size || rest.cut)
		buffer_add_text(d->text, count ? ", ..." : "...");
	buffer_add_char(d->text, ']');
	return VALUE_TEXT;
}

enum value_kind decode_entries(struct decoding *d)
{
	return decode_directory(d, false);
}

enum value_kind decode_old_entries(struct decoding *d)
{
	return decode_directory(d, true);
}

/* A call that was to write the handle has only its size to show if it fails. */
enum value_kind decode_file_handle(struct decoding *d)
{
	struct decoding size = member_named(d, "bytes");

	if (d->parent->type->direction != DIRECTION_IN && !call_succeeded(d)) {
		d->bytes.size = size.bytes.size;
		return decode_structure(d);
	}
	structure_open(d);
	add_label(d->text, "handle");
	format_buffer(d->text, view_part(d->bytes, size_of(d, d->type), size.number));
	return structure_close(d);
}

enum value_kind decode_mount_data(struct decoding *d)
{
	return item_holds(d->argument->items->memory[d->argument->index], 0) ? decode_path(d) :
									       VALUE_HEX;
}

/* An offset into the strings that follow a struct statmount. */
enum value_kind decode_mount_string(struct decoding *d)
{
	d->bytes = view_rest(d->parent->bytes, size_of(d, d->parent->type) + d->number);
	return decode_c_string(d);
}

enum value_kind decode_quota_command(struct decoding *d)
{
	constants_format_named(d->text, "quota_operation", d->number >> 8);
	buffer_add_char(d->text, '|');
	constants_format_named(d->text, "quota_type", d->number & 0xff);
	return VALUE_TEXT;
}
