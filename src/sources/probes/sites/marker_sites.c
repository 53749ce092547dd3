#include <inttypes.h>
#include <ttop/base/fuzzy.h>
#include <ttop/debuginfo/markers.h>

#include "marker_sites.h"
#include "src/sources/probes/fetch/marker_operands.h"

void markers_list(const struct probed_file *image, struct probe_choices *out)
{
	struct markers markers = { 0 };

	markers_read(image->file, &markers);
	vector_for_each(marker, &markers) {
		char *text = xasprintf("%%%s:%s", marker->provider, marker->name);
		struct variables arguments = { 0 };
		struct buffer fields = { 0 };

		marker_list_variables(marker->operands, &arguments);
		vector_for_each(argument, &arguments) {
			buffer_printf(&fields, "%s%s:", fields.length ? " " : "", argument->name);
			c_type_format(&fields, &argument->operand.type);
		}
		probe_choices_add(out, text, "USDT marker")->fields = buffer_take(&fields);
		vector_free(&arguments);
		free(text);
	}
	vector_free(&markers);
}

/* NAME, PROVIDER:NAME, or perf's sdt_PROVIDER:NAME. */
static bool is_named(const struct marker *marker, const char *wanted)
{
	char *full = xasprintf("sdt_%s:%s", marker->provider, marker->name);
	bool same = !strcmp(wanted, marker->name) || !strcmp(wanted, full) ||
		    !strcmp(wanted, full + strlen("sdt_"));

	free(full);
	return same;
}

static int refuse_unknown(const struct probed_file *image, const char *wanted, struct error *err)
{
	struct suggestion suggestion = { wanted };
	struct probe_choices all = { 0 };

	markers_list(image, &all);
	vector_for_each(marker, &all)
		suggestion_offer(&suggestion, strchr(wanted, ':') ? marker->text + 1 :
								    strchr(marker->text, ':') + 1);
	if (suggestion.best)
		error_usage(err, "%s has no marker '%s'. Did you mean %%%s?", image->path, wanted,
			    suggestion.best);
	else
		error_usage(err, "%s has no marker '%s'. -F '%%*' lists them.", image->path,
			    wanted);
	probe_choices_free(&all);
	return -1;
}

int sites_of_marker(const char *wanted, struct sites *out, struct error *err)
{
	struct elf_file *file = out->image->file;
	struct markers markers = { 0 };

	markers_read(file, &markers);
	vector_for_each(marker, &markers) {
		struct buffer place = { 0 };
		uint64_t offset, counter;

		if (!is_named(marker, wanted) ||
		    !elf_file_offset_of(file, marker->address, &offset))
			continue;
		buffer_add_hex(&place, offset);
		if (marker->semaphore && elf_file_offset_of(file, marker->semaphore, &counter))
			buffer_printf(&place, "(0x%" PRIx64 ")", counter);
		vector_push(out, (struct site){ .place = buffer_take(&place),
						.marker_args = xstrdup(marker->operands) });
	}
	vector_free(&markers);
	if (!out->count)
		return refuse_unknown(out->image, wanted, err);
	return 0;
}
