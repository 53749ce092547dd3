/* Hands events to the detectors, and ranks what they find. */
#include "detector.h"

/* Notes are shown only as far as better findings leave this many places free. */
#define PLACES_FOR_NOTES 3

#define DETECTOR(name) extern const struct detector name;
#include "detectors.def"
#undef DETECTOR

static const struct detector *const detectors[] = {
#define DETECTOR(name) &(name),
#include "detectors.def"
#undef DETECTOR
};

struct findings {
	void *states[ARRAY_SIZE(detectors)];
	uint64_t now_ns, lost;
	bool saw_task;
};

struct findings *findings_alloc(void)
{
	struct findings *findings = xnew(struct findings);

	for (size_t i = 0; i < ARRAY_SIZE(detectors); i++)
		findings->states[i] = xcalloc(1, detectors[i]->size);
	return findings;
}

void findings_free(struct findings *findings)
{
	for (size_t i = 0; findings && i < ARRAY_SIZE(detectors); i++) {
		detectors[i]->release(findings->states[i]);
		free(findings->states[i]);
	}
	free(findings);
}

void findings_add_lost(struct findings *findings, uint64_t count)
{
	findings->lost += count;
}

void findings_add(struct findings *findings, const struct event *event)
{
	findings->now_ns = MAX(findings->now_ns, event->time_ns);
	if (event->flags & EVENT_GAP) {
		struct value count = event_value(event, GAP_COUNT);

		findings->lost += count.kind == VALUE_UNSIGNED ? MAX(count.as.number, 1) : 1;
		return;
	}
	findings->saw_task |= event->task != NULL;
	for (size_t i = 0; i < ARRAY_SIZE(detectors); i++)
		detectors[i]->add(findings->states[i], event);
}

/* Of two equal ones, the earlier is more likely the other's cause. */
static int compare_findings(const void *left, const void *right)
{
	const struct finding *a = left, *b = right;

	return COMPARE(a->kind == FINDING_NOTE, b->kind == FINDING_NOTE) ?:
		       COMPARE(b->score, a->score)			 ?:
		       COMPARE(a->event->time_ns, b->event->time_ns)	 ?:
									   strcmp(a->text, b->text);
}

static bool is_among(const struct finding *finding, const struct finding *others, size_t count)
{
	for (size_t i = 0; finding->key && i < count; i++)
		if (others[i].key == finding->key)
			return true;
	return false;
}

struct finding_list findings_rank(struct findings *findings, size_t limit)
{
	struct finding_list list = { .lost = findings->lost, .saw_nothing = !findings->saw_task };
	size_t kept = 0;

	for (size_t i = 0; i < ARRAY_SIZE(detectors); i++)
		detectors[i]->report(findings->states[i], findings->now_ns, &list);
	vector_sort(&list, compare_findings);
	vector_for_each(finding, &list) {
		bool is_note = finding->kind == FINDING_NOTE;
		bool is_repeat = is_among(finding, list.items, kept);

		if (!is_repeat && kept < (is_note ? MIN(limit, PLACES_FOR_NOTES) : limit)) {
			list.items[kept++] = *finding;
			continue;
		}
		list.left_out += !is_repeat && !is_note;
		list.harmless += !is_repeat && is_note ? finding->count : 0;
		finding_free(finding);
	}
	list.count = kept;
	return list;
}
