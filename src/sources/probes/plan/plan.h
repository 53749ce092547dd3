/* A resolved definition: what to write into tracefs. Making one changes nothing there. */
#pragma once

#include <sys/stat.h>
#include <ttop/kernel/tracefs.h>
#include <ttop/sources/probe_definition.h>
#include <ttop/sources/probe_query.h>

#include "src/sources/probes/meaning/meaning.h"

#define DEFAULT_GROUP "probe"
#define SYNTHETIC_GROUP "synthetic"
/* Fields that pair a return with its entry, and that nobody is shown. */
#define FIELD_STACK_POINTER "ttop_sp"
#define FIELD_RETURN_ADDRESS "ttop_ra"
#define FIELD_GOROUTINE "ttop_g"
#define FIELD_STACK_TOP "ttop_top"
/* The start of the names of fields that only a filter needs. */
#define FIELD_FOR_FILTER "ttop_if_"
/* A hist trigger's table never forgets a key, and holds 2048 by default. */
#define JOIN_TRIGGER_OPTIONS ":size=16384:clock=mono"

enum event_part {
	PART_HIT,
	PART_ENTRY, /* these two are paired */
	PART_RETURN,
};

/* One event in tracefs. Sites that cannot fetch the same fields need one each. */
struct planned_event {
	enum probe_kind kind;
	enum event_part part;
	char *group, *name;
	struct name_list lines; /* one for each site; none if the event exists */
	struct field_meanings meanings;
	char *overload; /* "scale(double)", if several functions have the name */
	uint64_t address,
		length; /* of a watchpoint; in a file, the address counts from its anchor */
};

struct planned_trigger {
	char *event; /* "group/name" */
	char *text;
};

struct watch_plan {
	uint32_t access; /* HW_BREAKPOINT_W and the like */
	char *path;	 /* of the variable's file; NULL if the address is the same everywhere */
	uint64_t anchor_offset; /* of the file's code, by whose mapping the variable is found */
};

/* What ttop needs to pair a query's events itself. Those are the plan's two bases. */
struct join_plan {
	struct probe_query query;
	enum probe_kind kinds[QUERY_SIDES];
	char *filters[QUERY_SIDES];	 /* from WHERE; either may be NULL */
	bool in_any_thread[QUERY_SIDES]; /* not only in the one that a hit belongs to */
	size_t owner_key;		 /* the key that names that thread; else SIZE_MAX */
	enum query_side stack_side;
	bool names_stack;
};

struct probe_plan {
	char *group, *name; /* as the user knows it */
	char *text;	    /* the definition */
	char *filter;
	enum probe_kind kind;
	bool timed;
	bool paired;	      /* it has events for entries and for returns */
	bool at_instructions; /* its returns are plain uprobes on the instructions that return */
	bool exists;	      /* it is someone else's event */
	VECTOR(struct planned_event) events;
	VECTOR(struct planned_trigger) triggers;
	struct name_list bases; /* "group/name" of the events that it is built on */
	struct join_plan *join; /* NULL unless it is a query that ttop can read */
	struct name_list notes;
	struct watch_plan watch;
	char *binary;
	struct stat binary_status; /* when it was planned */
	int binary_fd;		   /* stands for a path that tracefs cannot take; else -1 */
};

struct planner {
	struct resolver *resolver;
	struct tracing *tracing; /* may be NULL, for probes on code */
	/* The group of its events, and a synthetic one's prefix. NULL: the user's names. */
	const char *private_group;
	/* Plans whose names are taken, and by whose names other probes are found. */
	VECTOR(const struct probe_plan *) others;
	const struct probe_plan *replaced; /* its name is free */
};

void join_plan_free(struct join_plan *join);
void plan_free(struct probe_plan *plan);
/* Adds the lines that define its events, then its triggers as "group/name: TRIGGER". */
void plan_list_lines(const struct probe_plan *plan, struct name_list *out);

struct planned_event *plan_add_event(struct probe_plan *plan, const struct planner *planner,
				     enum probe_kind kind, const char *suffix);
/* The plan among the others that has this name. @group may be NULL. */
const struct probe_plan *planner_find_plan(const struct planner *planner, const char *group,
					   const char *name);
/* "group/name" in tracefs for "group.name" or a bare name, which the caller frees; or NULL. */
char *planner_find_event(const struct planner *planner, const char *reference, struct error *err);
