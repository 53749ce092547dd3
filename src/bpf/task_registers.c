#include <ttop/bpf/task_registers.h>

#ifdef HAVE_BPF

#include <bpf/bpf.h>
#include <ttop/base/file.h>
#include <ttop/bpf/loader.h>
#include <ttop/callchain/stack_copy.h>
#include <unistd.h>

#include "src/bpf/program/task_registers.skel.h"

static void load(struct register_reader *reader)
{
	struct bpf_loader loader;
	struct task_registers_bpf *skeleton =
		task_registers_bpf__open_opts(bpf_loader_begin(&loader));
	struct error ignored;

	reader->skeleton = skeleton;
	reader->unavailable =
		bpf_loader_finish(&loader, skeleton ? skeleton->skeleton : NULL, &ignored);
}

static bool read_pt_regs(const struct bpf_program *program, pid_t tid,
			 uint64_t words[PT_REGS_WORDS])
{
	union bpf_iter_link_info task;
	LIBBPF_OPTS(bpf_iter_attach_opts, options, .link_info = &task,
		    .link_info_len = sizeof(task));
	const ssize_t size = PT_REGS_WORDS * sizeof(*words);
	struct bpf_link *link;
	bool whole;
	int fd;

	memset(&task, 0, sizeof(task));
	task.task.tid = tid;
	link = bpf_program__attach_iter(program, &options);
	fd = link ? bpf_iter_create(bpf_link__fd(link)) : -1;
	whole = fd >= 0 && read(fd, words, size) == size;
	file_close(&fd);
	bpf_link__destroy(link);
	return whole;
}

void register_reader_complete(struct register_reader *reader, pid_t tid,
			      struct registers *registers)
{
	uint64_t words[PT_REGS_WORDS];
	struct registers all;

	if (!reader->skeleton && !reader->unavailable)
		load(reader);
	if (reader->unavailable ||
	    !read_pt_regs(reader->skeleton->progs.write_registers, tid, words))
		return;
	registers_from_pt_regs(&all, words);
	if (registers_ip(&all) == registers_ip(registers) &&
	    registers_sp(&all) == registers_sp(registers))
		*registers = all;
}

void register_reader_free(struct register_reader *reader)
{
	task_registers_bpf__destroy(reader->skeleton);
}

#else

void register_reader_complete(struct register_reader *reader, pid_t tid,
			      struct registers *registers)
{
}

void register_reader_free(struct register_reader *reader)
{
}

#endif
