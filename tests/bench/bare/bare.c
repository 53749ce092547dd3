/* bare OBJECT COMMAND...: becomes the command, with the programs of bare.bpf.c attached to it. */
#include <bpf/libbpf.h>
#include <fcntl.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	struct bpf_object *object = argc > 2 ? bpf_object__open(argv[1]) : NULL;
	struct bpf_program *program;
	struct {
		__u32 target;
		__u64 failures;
	} globals = { getpid() };

	if (!object ||
	    bpf_map__set_initial_value(bpf_object__find_map_by_name(object, ".bss"), &globals,
				       sizeof(globals)) ||
	    bpf_object__load(object))
		return 1;
	bpf_object__for_each_program(program, object) {
		struct bpf_link *link = bpf_program__attach(program);

		if (!link || fcntl(bpf_link__fd(link), F_SETFD, 0))
			return 1;
	}
	return execvp(argv[2], argv + 2);
}
