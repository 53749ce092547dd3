#include "machine.h"

#include <stdio.h>
#include <sys/mman.h>
#include <ttop/base/hash.h>
#include <ttop/callchain/symbols.h>
#include <ttop/engine/options.h>
#include <ttop/process/mapped_files.h>

/* Newer than the oldest headers that ttop is built with. */
#define MISC_MMAP_BUILD_ID (1 << 14)

static struct mapped_files *files_of(const struct recorded_machine *machine)
{
	return symbols_files(engine_symbols(machine->engine));
}

static int find_program(void *context, const char *path)
{
	struct recorded_machine *machine = context;
	int found = recorded_program_find(path, &machine->mapped);

	if (found < 0 && *path == '/')
		map_put(&machine->unfound, hash_text(path), machine);
	return found;
}

struct recorded_machine *recorded_machine_alloc(struct engine *engine,
						const struct perf_header *header)
{
	struct recorded_machine *machine = xnew(struct recorded_machine);
	struct trace_info here;

	trace_info_init(&here);
	machine->engine = engine;
	machine->header = header;
	machine->is_native = !*header->info.machine || !strcmp(header->info.machine, here.machine);
	machine->max_frames = engine_options(engine)->max_stack ?: STACK_DEFAULT_DEPTH;
	machine->frames = xcalloc(machine->max_frames, sizeof(*machine->frames));
	recorded_kernel_init(&machine->kernel, header, files_of(machine));
	symbols_want_user_code(engine_symbols(engine));
	mapped_files_use_finder(files_of(machine),
				&(struct file_finder){
					.find = find_program,
					.context = machine,
					.is_this_host = !strcmp(header->info.host, here.host),
					.is_this_kernel = recorded_kernel_runs(&machine->kernel),
				});
	return machine;
}

static void free_thread(void *value)
{
	if (value)
		shared_put(((struct recorded_thread *)value)->task);
	free(value);
}

static void free_space(void *space)
{
	address_space_free(space);
}

static void free_path(void *path)
{
	shared_put(path);
}

void recorded_machine_free(struct recorded_machine *machine)
{
	map_free(&machine->threads, free_thread);
	map_free(&machine->spaces, free_space);
	map_free(&machine->cgroups, free_path);
	map_free(&machine->unfound, NULL);
	name_list_free(&machine->missing);
	recorded_kernel_free(&machine->kernel);
	free(machine->frames);
	free(machine);
}

/* It has the name that perf gives to a thread that it knows nothing of. */
static struct recorded_thread *add_thread(struct recorded_machine *machine, pid_t pid, pid_t tid)
{
	struct recorded_thread *thread = xnew(struct recorded_thread);

	*thread = (struct recorded_thread){ pid, tid, "swapper" };
	if (tid)
		snprintf(thread->comm, sizeof(thread->comm), ":%d", tid);
	free_thread(map_put(&machine->threads, (uint32_t)tid, thread));
	return thread;
}

struct recorded_thread *recorded_machine_thread(struct recorded_machine *machine, pid_t pid,
						pid_t tid)
{
	struct recorded_thread *thread =
		map_get(&machine->threads, (uint32_t)tid) ?: add_thread(machine, pid, tid);

	thread->pid = pid;
	return thread;
}

struct address_space *recorded_machine_space(struct recorded_machine *machine, pid_t pid)
{
	if (!map_get(&machine->spaces, (uint32_t)pid))
		map_put(&machine->spaces, (uint32_t)pid,
			address_space_alloc(files_of(machine), pid));
	return map_get(&machine->spaces, (uint32_t)pid);
}

const struct task *recorded_machine_task(struct recorded_machine *machine,
					 const struct recorded_sample *sample)
{
	struct recorded_thread *thread = recorded_machine_thread(machine, sample->pid, sample->tid);
	const struct task *known = thread->task;
	struct task model = { .pid = thread->pid,
			      .tid = thread->tid,
			      .uid = UID_UNKNOWN,
			      .cgroup = map_get(&machine->cgroups, sample->cgroup) };

	if (known && known->pid == model.pid && known->cgroup == model.cgroup &&
	    !strcmp(known->comm, thread->comm))
		return known;
	memcpy(model.comm, thread->comm, COMM_SIZE);
	shared_put(known);
	thread->task = task_alloc(&model);
	return thread->task;
}

static pid_t take_id(struct extent *body)
{
	return (pid_t)extent_number(body, sizeof(pid_t));
}

/* Mappings outlast an exec, since samples within it still have the old program's registers. */
static void on_comm(struct recorded_machine *machine, struct extent body)
{
	pid_t pid = take_id(&body), tid = take_id(&body);

	extent_copy_text(body, recorded_machine_thread(machine, pid, tid)->comm, COMM_SIZE);
}

/* perf also writes one, with a mark, for each process that was there before it. */
static void on_fork(struct recorded_machine *machine, uint16_t misc, struct extent body)
{
	pid_t pid = take_id(&body), parent_pid = take_id(&body);
	pid_t tid = take_id(&body), parent_tid = take_id(&body);
	const struct recorded_thread *parent = map_get(&machine->threads, (uint32_t)parent_tid);

	if (tid == parent_tid)
		return;

	struct recorded_thread *child = add_thread(machine, pid, tid);

	if (parent && parent->comm[0] != ':')
		memcpy(child->comm, parent->comm, COMM_SIZE);
	if (pid == parent_pid || pid != tid)
		return;
	address_space_free(map_put(
		&machine->spaces, (uint32_t)pid,
		misc & PERF_RECORD_MISC_FORK_EXEC ?
			address_space_alloc(files_of(machine), pid) :
			address_space_fork(recorded_machine_space(machine, parent_pid), pid)));
}

/* Takes what an MMAP2 record has beyond an MMAP record. */
static void take_identity(struct program_identity *identity, struct mapping_record *mapping,
			  uint16_t misc, struct extent *body)
{
	struct extent file = extent_take(body, 3 * sizeof(uint64_t));

	if (misc & MISC_MMAP_BUILD_ID) {
		uint8_t size = (uint8_t)extent_number(&file, sizeof(uint32_t));

		identity->build_id.length = (uint8_t)MIN(size, file.left);
		memcpy(identity->build_id.bytes, file.at, identity->build_id.length);
	} else {
		extent_take(&file, 2 * sizeof(uint32_t));
		identity->inode = extent_number(&file, sizeof(uint64_t));
	}
	mapping->protection = (uint32_t)extent_number(body, 2 * sizeof(uint32_t));
}

static void on_mapping(struct recorded_machine *machine, const struct raw_record *record)
{
	struct program_identity *identity = &machine->mapped;
	unsigned int mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
	struct extent body = record->body;
	pid_t pid = (pid_t)extent_number(&body, 2 * sizeof(pid_t));
	struct mapping_record mapping = { .start = extent_number(&body, sizeof(uint64_t)) };

	mapping.length = extent_number(&body, sizeof(uint64_t));
	mapping.file_offset = extent_number(&body, sizeof(uint64_t));
	*identity = (struct program_identity){ .recorded = machine->header->written };
	if (record->type == PERF_RECORD_MMAP2)
		take_identity(identity, &mapping, record->misc, &body);
	else if (!(record->misc & PERF_RECORD_MISC_MMAP_DATA))
		mapping.protection = PROT_READ | PROT_EXEC;

	char *path = extent_dup(body);
	const struct build_id *listed = perf_header_build_id(machine->header, path);

	if (listed && !identity->build_id.length)
		identity->build_id = *listed;
	mapping.path = path;
	mapping.inode = identity->build_id.length ?
				hash_bytes(identity->build_id.bytes, identity->build_id.length) :
				identity->inode;
	if (mode == PERF_RECORD_MISC_KERNEL)
		recorded_kernel_map(&machine->kernel, &mapping, &identity->build_id);
	else if (mode == PERF_RECORD_MISC_USER)
		address_space_map(recorded_machine_space(machine, pid), &mapping);
	free(path);
}

static void on_kernel_symbol(struct recorded_machine *machine, struct extent body)
{
	uint64_t address = extent_number(&body, sizeof(uint64_t));
	uint64_t size = extent_number(&body, sizeof(uint32_t));

	extent_take(&body, 2 * sizeof(uint16_t)); /* its kind, and whether it comes or goes */

	char *name = extent_dup(body);

	recorded_kernel_add_symbol(&machine->kernel, address, size, name);
	free(name);
}

static void on_cgroup(struct recorded_machine *machine, struct extent body)
{
	uint64_t id = extent_number(&body, sizeof(uint64_t));

	shared_put(map_put(&machine->cgroups, id,
			   (void *)string_alloc(body.at, strnlen(body.at, body.left))));
}

void recorded_machine_apply(struct recorded_machine *machine, const struct raw_record *record)
{
	if (record->type == PERF_RECORD_COMM)
		on_comm(machine, record->body);
	else if (record->type == PERF_RECORD_FORK)
		on_fork(machine, record->misc, record->body);
	else if (record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2)
		on_mapping(machine, record);
	else if (record->type == PERF_RECORD_KSYMBOL)
		on_kernel_symbol(machine, record->body);
	else if (record->type == PERF_RECORD_CGROUP)
		on_cgroup(machine, record->body);
}
