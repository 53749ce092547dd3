/* The types of arguments. */
#include "decode.h"

static enum value_kind decode_long(struct decoding *d)
{
	return d->compat ? decode_int(d) : VALUE_SIGNED;
}

static enum value_kind decode_size(struct decoding *d)
{
	return VALUE_UNSIGNED;
}

static enum value_kind decode_hex(struct decoding *d)
{
	return VALUE_HEX;
}

static enum value_kind decode_constants(struct decoding *d)
{
	return decode_as(d, d->constants);
}

#define POINTED(flags, size) TYPE_VARIES | TYPE_NEEDS_MEMORY | (flags), CAPTURE_FIXED, size
#define TIME(flags) TYPE_VARIES | TYPE_TIME | (flags), CAPTURE_FIXED, 16
#define OPTION_BYTES 16

static const struct argument_type types[] = {
	{ "int", decode_int },
	{ "uint", decode_uint },
	{ "long", decode_long },
	{ "size", decode_size },
	{ "hex", decode_hex },
	{ "pointer", decode_hex, TYPE_VARIES },
	{ "path", decode_string, 0, CAPTURE_PATH },
	{ "string", decode_string, TYPE_SUBJECT, CAPTURE_STRING },
	{ "data", decode_data, TYPE_VARIES, CAPTURE_SIZED, DATA_BYTES },
	{ "data_out", decode_data, TYPE_VARIES | TYPE_OUTPUT, CAPTURE_SIZE_RETURNED, DATA_BYTES },
	{ "iovec", decode_iovec, TYPE_VARIES, CAPTURE_IOVEC },
	{ "timespec", decode_timespec, TIME(0) },
	{ "timespec_out", decode_timespec, TIME(TYPE_OUTPUT) },
	{ "countdown", decode_timespec, TIME(TYPE_OVERWRITTEN) },
	{ "timeval", decode_timeval, TIME(TYPE_OVERWRITTEN) },

	{ "fd", decode_fd, 0, CAPTURE_FD },
	{ "dirfd", decode_dirfd, 0, CAPTURE_DIRFD },
	{ "fd_pair", decode_fd_pair, POINTED(TYPE_OUTPUT, 8) },
	{ "mode", decode_mode, TYPE_PURE },
	{ "create_mode", decode_create_mode, TYPE_OPTIONAL },
	{ "open_how", decode_open_how, POINTED(0, 24) },
	{ "stat", decode_stat, POINTED(TYPE_OUTPUT | TYPE_NATIVE_ONLY, 56) },
	{ "name_out", decode_name_out, TYPE_VARIES | TYPE_OUTPUT, CAPTURE_SIZE_RETURNED, 255 },
	{ "fcntl_arg", decode_fcntl_arg, TYPE_VARIES | TYPE_OPTIONAL | TYPE_NATIVE_ONLY,
	  CAPTURE_FCNTL_LOCK, 24 },
	{ "ioctl_arg", decode_ioctl_arg, TYPE_VARIES | TYPE_OUTPUT, CAPTURE_IOCTL_INT, 4 },
	{ "mount_data", decode_mount_data, 0, CAPTURE_STRING },

	{ "argv", decode_argv, 0, CAPTURE_ARGV },
	{ "clone_flags", decode_clone_flags, TYPE_PURE },
	{ "clone_args", decode_clone_args, POINTED(0, 64) },
	{ "wait_status", decode_wait_status, POINTED(TYPE_OUTPUT, 4) },
	{ "rlimit", decode_rlimit, POINTED(0, 16) },
	{ "rlimit_out", decode_rlimit, POINTED(TYPE_OUTPUT, 16) },
	{ "prctl_arg", decode_prctl_arg, TYPE_VARIES, CAPTURE_PRCTL_NAME },
	{ "signal", decode_signal, TYPE_PURE | TYPE_SUBJECT },
	{ "sigset", decode_sigset, POINTED(0, 8) },
	{ "sigset_out", decode_sigset, POINTED(TYPE_OUTPUT, 8) },
	{ "sigaction", decode_sigaction, POINTED(TYPE_NATIVE_ONLY, 32) },
	{ "sigaction_out", decode_sigaction, POINTED(TYPE_OUTPUT | TYPE_NATIVE_ONLY, 32) },

	{ "sockaddr", decode_sockaddr, TYPE_SUBJECT, CAPTURE_SIZED, SOCKADDR_BYTES },
	{ "sockaddr_out", decode_sockaddr, TYPE_VARIES | TYPE_OUTPUT, CAPTURE_SIZE_POINTED,
	  SOCKADDR_BYTES },
	{ "msghdr", decode_msghdr, TYPE_VARIES, CAPTURE_MSGHDR, SOCKADDR_BYTES },
	{ "protocol", decode_protocol },
	{ "socket_option", decode_socket_option },
	{ "option_value", decode_option_value, TYPE_VARIES, CAPTURE_SIZED, OPTION_BYTES },
	{ "option_value_out", decode_option_value, TYPE_VARIES | TYPE_OUTPUT, CAPTURE_SIZE_POINTED,
	  OPTION_BYTES },

	{ "pollfds", decode_pollfds, TYPE_VARIES, CAPTURE_POLLFDS, POLLFDS_SHOWN * 8 },
	{ "epoll_event", decode_epoll_event, POINTED(0, 4) },
	{ "futex_value", decode_futex_value, TYPE_VARIES | TYPE_OPTIONAL },
	{ "futex_timeout", decode_futex_timeout, TYPE_VARIES | TYPE_OPTIONAL | TYPE_TIME,
	  CAPTURE_FUTEX_TIMEOUT, 16 },
	{ "futex_address", decode_futex_address, TYPE_VARIES | TYPE_OPTIONAL },
	{ "futex_bits", decode_futex_bits, TYPE_OPTIONAL },
};

const struct argument_type *argument_type_find(const char *name, const struct constants **constants)
{
	static const struct argument_type named = { "constants", decode_constants, TYPE_PURE };
	static const struct argument_type unknown = { "unknown", decode_hex };

	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		if (types[i].name[0] == name[0] && !strcmp(types[i].name, name))
			return &types[i];
	*constants = constants_find(name);
	return *constants ? &named : &unknown;
}

enum value_kind argument_decode(const struct argument_type *type, struct decoding *d)
{
	if (type->flags & TYPE_NEEDS_MEMORY && !item_holds(d->memory, type->size))
		return VALUE_HEX;
	return type->decode(d);
}
