/*
 * Loads a BPF program, or says why that cannot be done:
 *
 *	skeleton = NAME_bpf__open_opts(bpf_loader_begin(&loader));
 *	...set its constants and sizes, if it is not NULL...
 *	result = bpf_loader_finish(&loader, skeleton ? skeleton->skeleton : NULL, err);
 *
 * Include this header before the skeleton's, and only with HAVE_BPF.
 */
#pragma once

#include <bpf/libbpf.h>
#include <ttop/engine/perf_channel.h>

/* The analyzer takes a library's functions never to free, and would see a leak in a skeleton. */
#ifdef __clang_analyzer__
#define bpf_object__destroy_skeleton(skeleton) free_skeleton(skeleton)
void free_skeleton(struct bpf_object_skeleton *skeleton);
#endif

struct bpf_loader {
	struct bpf_object_open_opts options;
	int types_fd;
	char types_path[32];
};

const struct bpf_object_open_opts *bpf_loader_begin(struct bpf_loader *loader);
/* An array without max_entries gets an entry for each CPU. On failure errno is the cause. */
int bpf_loader_finish(struct bpf_loader *loader, struct bpf_object_skeleton *skeleton,
		      struct error *err);
/* Explains the errno @cause of a step such as "attach". Returns -1, with errno set to @cause. */
int bpf_explain_refusal(struct error *err, const char *step, int cause);

/*
 * Lets a program write into @channel through its map @rings. Of @options, only the tag, the name
 * and what a sample carries beside the program's record are needed.
 */
struct perf_watch *bpf_rings_open(struct perf_channel *channel, const struct bpf_map *rings,
				  struct perf_watch_options options, struct error *err);
