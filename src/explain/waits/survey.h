/* The tables of a survey. What they return is valid until survey_end(). */
#pragma once

#include <ttop/base/map.h>
#include <ttop/explain/waits.h>
#include <ttop/process/target_file.h>

#include "src/explain/facts/holders.h"
#include "src/explain/facts/sockets.h"

/* The sockets of one network namespace. */
struct network {
	struct sockets all;
	struct map by_inode;
	VECTOR(const struct socket_state *) listeners; /* of TCP */
};

/* A mapping that can hold a file's variables, and the code of that file. */
struct data_mapping {
	uint64_t start, length;
	struct mapping_record code;
};

struct survey {
	struct map networks;   /* by the namespace's inode */
	struct map open_files; /* by the hash of the last part of a descriptor's link */
	bool has_open_files, has_all_open_files;
	struct map parents;   /* from a pid to its parent's, plus 1 */
	struct map inner_ids; /* from a pid and a number in its namespace to a tid */

	/* For variable_name(). Only the names outlive survey_end(). */
	pid_t maps_pid;
	struct buffer maps;
	VECTOR(struct data_mapping) data; /* they point into @maps */
	struct map elf_files, variables;
};

const struct network *survey_network(struct survey *survey, pid_t member);
/* 0 if it is unknown. */
pid_t survey_parent(struct survey *survey, pid_t pid);
void survey_children(struct survey *survey, pid_t parent, struct id_list *children);
/*
 * Adds the processes, ttop apart, with a descriptor whose link ends like @name and that passes
 * @test, which may be NULL. Returns whether every process was searched.
 */
bool survey_holders(struct survey *survey, const char *name, holder_test *test, void *context,
		    struct id_list *pids);

/* The number that a task has in its own PID namespace; 0 if it is gone. */
pid_t task_inner_id(pid_t tid);
/* The thread of @pid that goes by @inner there; 0 if there is none. */
pid_t survey_thread(struct survey *survey, pid_t pid, uint32_t inner);
