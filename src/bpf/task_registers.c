#include <ttop/bpf/task_registers.h>

#ifdef HAVE_BPF

#include <bpf/bpf.h>
#include <ttop/base/file.h>
#include <ttop/bpf/loader.h>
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

static bool read_pt_regs(const struct bpf_program *program, pid_t tid, struct task_registers *saved)
{
	union bpf_iter_link_info task;
	struct bpf_iter_attach_opts options;
	const ssize_t size = sizeof(*saved);
	struct bpf_link *link;
	bool whole;
	int fd;

	memset(&task, 0, sizeof(task));
	task.task.tid = tid;
	/* libbpf wants the padding zeroed too, which its own macro leaves to the compiler. */
	memset(&options, 0, sizeof(options));
	options.sz = sizeof(options);
	options.link_info = &task;
	options.link_info_len = sizeof(task);
	link = bpf_program__attach_iter(program, &options);
	fd = link ? bpf_iter_create(bpf_link__fd(link)) : -1;
	whole = fd >= 0 && read(fd, saved, size) == size;
	file_close(&fd);
	bpf_link__destroy(link);
	return whole;
}

bool register_reader_complete(struct register_reader *reader, pid_t tid,
			      struct registers *registers, struct thread_anchors *anchors)
{
	struct task_registers saved;
	struct registers all;

	if (!reader->skeleton && !reader->unavailable)
		load(reader);
	if (reader->unavailable ||
	    !read_pt_regs(reader->skeleton->progs.write_registers, tid, &saved))
		return false;
	registers_from_pt_regs(&all, (const void *)saved.words);
	if (registers_ip(&all) != registers_ip(registers) ||
	    registers_sp(&all) != registers_sp(registers))
		return false;
	*registers = all;
	*anchors = saved.anchors;
	return true;
}

void register_reader_free(struct register_reader *reader)
{
	task_registers_bpf__destroy(reader->skeleton);
}

#else

bool register_reader_complete(struct register_reader *reader, pid_t tid,
			      struct registers *registers, struct thread_anchors *anchors)
{
	return false;
}

void register_reader_free(struct register_reader *reader)
{
}

#endif
