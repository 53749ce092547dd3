/*
 * Why a call failed or a process died. The cause is found on a thread of its own while the source
 * holds the event back, and is then stored in the event's fields.
 */
#pragma once

#include <sys/socket.h>
#include <ttop/base/thread.h>
#include <ttop/event/event.h>
#include <ttop/explain/kernel_facts.h>

/* The values of a cause, in slots that follow each other. */
enum {
	CAUSE_TEXT,    /* one sentence */
	CAUSE_WHEN,    /* "at-call" if all of it was noted at that moment, else "later" */
	CAUSE_HOLDERS, /* a list of "PID COMM" */
	CAUSE_SLOTS
};

/* The fields of a cause whose slots begin at @first. Filters know its text as "cause". */
#define CAUSE_FIELDS(first)                                                                 \
	{ "cause", NULL, (first) + CAUSE_TEXT,                                              \
	  FIELD_VARIES | FIELD_NULL_GROUP | FIELD_STARTS_DETAILS },                         \
		{ "text", "cause", (first) + CAUSE_TEXT, FIELD_VARIES },                    \
		{ "when", "cause", (first) + CAUSE_WHEN, FIELD_VARIES },                    \
	{                                                                                   \
		"holders", "cause", (first) + CAUSE_HOLDERS, FIELD_VARIES | FIELD_PROCESSES \
	}
#define CAUSE_FIELD_COUNT 4

struct socket_ends {
	uint16_t family, protocol;
	uint16_t local_port, peer_port;
	uint8_t local[16], peer[16];
	/* The address of a Unix socket's peer. */
	size_t peer_name_length;
	char peer_name[108];
};

/* Of a failure that no syscall returns. */
struct unreturned_facts {
	uint64_t waited_ns; /* rounded, so that repeats can share their cause */
	uint32_t count;	    /* of the bytes that were sent, or of the packets that were dropped */
	uint32_t unacknowledged_bytes;
	uint32_t queue_limit; /* a backlog or a buffer's size; 0 for net.ipv4.udp_mem */
	uint32_t padding;
};

/* What the source knows beyond the event's fields. What is unknown is zero. */
struct evidence {
	uint64_t args[6];
	/* The kernel left the call without ever entering it. */
	bool skipped_entry;
	/* The socket address, lock or limit that the call was given. */
	size_t input_size;
	struct sockaddr_storage input;
	/* The directory that the relative path "newname" starts from. */
	const struct string *new_base;
	/* The file that holds a path which could not be read from memory. */
	const struct string *unread_path_file;
	struct unread_path_facts unread_path;
	/* For EMFILE: the names of evenly spread descriptors, a NUL after each. */
	const struct string *open_files;
	/* For an exit: where the process looked in vain for its last library, a NUL after each. */
	const struct string *library_tries;

	bool has_task, has_descriptor;
	struct task_facts task;
	struct descriptor_facts descriptor;
	struct socket_ends socket; /* of the same descriptor */
	struct remark_facts remark;
	struct unreturned_facts unreturned;
	struct exec_facts exec;
	struct death_facts death;
};

/* One thread at a time uses an explainer and its questions. */
struct explainer;
struct question;

struct explainer *explainer_alloc(void);
/* Leaves a thread behind if a file system holds it. */
void explainer_free(struct explainer *explainer);

/*
 * Starts looking for the cause of @event, unless an equal failure has just been looked at. It never
 * blocks. NULL if there will be no cause; else the caller releases it with shared_put().
 */
struct question *explainer_ask(struct explainer *explainer, const struct event *event,
			       const struct evidence *evidence);
/*
 * The same for any other look at the machine. @subject begins with a struct shared, and is the
 * job's until question_was_answered(). With @is_paced, the caller limits the CPU time itself.
 */
struct question *explainer_post(struct explainer *explainer, job_function *job, void *subject,
				bool is_paced);
bool question_was_answered(const struct question *question);
/*
 * Whether the wait for @question is over, which takes a few seconds at most, and no time with
 * @give_up. Then @cause has the values, which the question owns; they are VALUE_NONE without one.
 */
bool explainer_answer(struct explainer *explainer, struct question *question, bool give_up,
		      struct value cause[CAUSE_SLOTS]);
/* How many failures were not looked at, because they came too fast or the look took too long. */
uint64_t explainer_skipped(const struct explainer *explainer);

/* The stored cause, escaped, with a remark if it was found later. False if there is none. */
bool cause_format(struct buffer *out, const struct event *event);
/* Whether the stored cause reads the same as the escaped @text. */
bool cause_equals(const struct event *event, const char *text);
/* The lines of batch text for the cause and for an exit's last words. */
void cause_format_text(struct buffer *out, const struct event *event);
