#include "edges.h"

#include <ttop/sources/why.h>

#ifdef HAVE_BPF

#include <bpf/bpf.h>
#include <errno.h>
#include <ttop/bpf/loader.h>
#include <unistd.h>

#include "src/sources/why/edges.skel.h"

struct edge_probes {
	struct edges_bpf *programs;
	struct perf_channel *channel;
	struct id_list links;
};

static int explain(struct error *err, const char *step, int cause)
{
	if (cause == EOPNOTSUPP || cause == EINVAL || cause == ESRCH)
		return error_set(err,
				 "this kernel has no kprobe_multi, which needs Linux 5.18 with "
				 "CONFIG_FPROBE and BTF");
	return bpf_explain_refusal(err, step, cause);
}

static int link_program(const struct bpf_program *program, const unsigned long *addresses,
			size_t count, uint32_t flags)
{
	struct bpf_link_create_opts options;

	/* libbpf wants the padding zeroed too. */
	memset(&options, 0, sizeof(options));
	options.sz = sizeof(options);
	options.kprobe_multi.flags = flags;
	options.kprobe_multi.addrs = addresses;
	options.kprobe_multi.cnt = (uint32_t)count;
	return bpf_link_create(bpf_program__fd(program), 0, BPF_TRACE_KPROBE_MULTI, &options);
}

static int load(struct edge_probes *probes, struct error *err)
{
	struct bpf_loader loader;
	struct edges_bpf *programs = edges_bpf__open_opts(bpf_loader_begin(&loader));

	probes->programs = programs;
	if (bpf_loader_finish(&loader, programs ? programs->skeleton : NULL, err) || !programs)
		return explain(err, "load", errno);
	/* With no addresses, a kernel that has kprobe_multi says EINVAL. */
	if (link_program(programs->progs.on_entry, NULL, 0, 0) == -EOPNOTSUPP)
		return explain(err, "attach", EOPNOTSUPP);
	programs->links.on_exit = bpf_program__attach(programs->progs.on_exit);
	if (programs->links.on_exit)
		programs->links.on_fork = bpf_program__attach(programs->progs.on_fork);
	return programs->links.on_fork ? 0 : explain(err, "attach", errno);
}

int why_check_returns(struct error *err)
{
	struct edge_probes *probes = xnew(struct edge_probes);
	int result = load(probes, err);

	edge_probes_close(probes);
	return result;
}

static int open_rings(struct edge_probes *probes, struct engine *engine,
		      const struct perf_channel_options *options, struct error *err)
{
	const struct perf_watch_options output = { .what = "the returns of kernel functions" };

	probes->channel = perf_channel_open(engine, options, err);
	return probes->channel && bpf_rings_open(probes->channel, probes->programs->maps.rings,
						 output, err) ?
		       0 :
		       -1;
}

struct edge_probes *edge_probes_open(struct engine *engine,
				     const struct perf_channel_options *options, struct error *err)
{
	struct edge_probes *probes = xnew(struct edge_probes);

	if (!load(probes, err) && !open_rings(probes, engine, options, err))
		return probes;
	edge_probes_close(probes);
	return NULL;
}

void edge_probes_close(struct edge_probes *probes)
{
	if (!probes)
		return;
	vector_for_each(link, &probes->links)
		close(*link);
	vector_free(&probes->links);
	perf_channel_close(probes->channel);
	edges_bpf__destroy(probes->programs);
	free(probes);
}

void edge_probes_follow(struct edge_probes *probes, pid_t tid)
{
	bpf_map_update_elem(bpf_map__fd(probes->programs->maps.threads), &tid, &(uint8_t){ 1 },
			    BPF_ANY);
}

int edge_probes_attach(struct edge_probes *probes, const unsigned long *addresses, size_t count,
		       struct error *err)
{
	int link = link_program(probes->programs->progs.on_return, addresses, count,
				BPF_F_KPROBE_MULTI_RETURN);

	if (link >= 0) {
		vector_push(&probes->links, link);
		link = link_program(probes->programs->progs.on_entry, addresses, count, 0);
	}
	if (link < 0)
		return explain(err, "attach", -link);
	vector_push(&probes->links, link);
	return 0;
}

#else

#include <ttop/base/optional.h>

int why_check_returns(struct error *err)
{
	return error_set(err, "kprobe_multi needs BPF, and %s",
			 optional_part_lacking(OPTIONAL_BPF));
}

struct edge_probes *edge_probes_open(struct engine *engine,
				     const struct perf_channel_options *options, struct error *err)
{
	why_check_returns(err);
	return NULL;
}

void edge_probes_close(struct edge_probes *probes)
{
}

void edge_probes_follow(struct edge_probes *probes, pid_t tid)
{
}

int edge_probes_attach(struct edge_probes *probes, const unsigned long *addresses, size_t count,
		       struct error *err)
{
	return why_check_returns(err);
}

#endif
