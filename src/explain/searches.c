#include <ttop/base/file.h>
#include <ttop/base/hash.h>
#include <ttop/base/units.h>
#include <ttop/explain/searches.h>

#define LONGEST_PAUSE_NS NS_PER_S

static struct search_mark *mark_of(const struct searches *searches, uint64_t number)
{
	return &searches->marks.items[number - searches->first];
}

static bool is_recent(const struct searches *searches, uint64_t first)
{
	return first >= searches->first && searches->end - first <= UINT16_MAX;
}

const char *search_file_name(const struct event *try)
{
	return path_basename(value_text(event_role(try, ROLE_PATH)));
}

static bool asks_for_directory(const struct string *path, const struct event *earlier_try)
{
	const struct string *tried = event_role(earlier_try, ROLE_PATH).as.string;
	size_t length = path->length - (path->length && path->text[path->length - 1] == '/');

	return (size_t)(path_basename(tried->text) - tried->text) == length + 1 &&
	       !memcmp(tried->text, path->text, length);
}

/* The mark of a failure that only follows up the thread's latest try; else an empty one. */
static struct search_mark mark_directory(const struct searches *searches,
					 const struct history *history, const struct event *event)
{
	uint64_t latest = searches->latest_try[event->task->tid % OPEN_SEARCHES];

	if (latest <= MAX(history->first, searches->first))
		return (struct search_mark){ 0 };

	const struct event *earlier = history_at(history, --latest);
	uint64_t first = latest - mark_of(searches, latest)->distance;

	if (earlier->task->tid != event->task->tid || !is_recent(searches, first) ||
	    event->time_ns - earlier->time_ns > LONGEST_PAUSE_NS ||
	    !asks_for_directory(event_role(event, ROLE_PATH).as.string, earlier))
		return (struct search_mark){ 0 };
	return (struct search_mark){ (uint16_t)(searches->end - first), SEARCH_DIRECTORY };
}

static struct search_mark mark_event(struct searches *searches, const struct history *history,
				     const struct event *event)
{
	struct value path = event_role(event, ROLE_PATH);
	const char *error = value_text(event_role(event, ROLE_ERRNO));
	bool missing = error && !strcmp(error, "ENOENT");
	struct search_mark mark = { 0 };

	if (!event->task || event->task->tid < 0 || !value_is_string(path) ||
	    !(missing || event->flags & EVENT_FOUND))
		return mark;
	if (missing && (mark = mark_directory(searches, history, event)).flags)
		return mark;

	uint64_t key = hash_add(hash_text(search_file_name(event)), event->task->tid);
	struct open_search *search = &searches->open[key % OPEN_SEARCHES];
	bool is_open = search->key == key && is_recent(searches, search->first) &&
		       event->time_ns - search->last_ns <= LONGEST_PAUSE_NS;

	if (!missing) {
		if (is_open)
			mark_of(searches, search->first)->flags |=
				SEARCH_FOUND |
				(search->first_path != value_hash(path) ? SEARCH_CONTINUED : 0);
		search->key = is_open ? 0 : search->key;
		return mark;
	}
	/* Coming back to where it began is a new attempt, not a longer search. */
	if (is_open && search->first_path != value_hash(path))
		mark_of(searches, search->first)->flags |= SEARCH_CONTINUED;
	else
		*search = (struct open_search){ key, searches->end, value_hash(path) };
	search->last_ns = event->time_ns;
	searches->latest_try[event->task->tid % OPEN_SEARCHES] = searches->end + 1;
	return (struct search_mark){ (uint16_t)(searches->end - search->first), SEARCH_TRY };
}

void searches_update(struct searches *searches, const struct history *history, size_t budget)
{
	uint64_t evicted = history->first - searches->first;

	/* Seldom, since it moves all the others. */
	if (evicted > searches->marks.count / 8) {
		vector_remove(&searches->marks, 0, MIN(evicted, searches->marks.count));
		searches->first = history->first;
		searches->end = MAX(searches->end, history->first);
	}
	for (; searches->end < history->end && budget; searches->end++, budget--) {
		struct search_mark mark = { 0 };

		if (searches->end >= history->first)
			mark = mark_event(searches, history, history_at(history, searches->end));
		vector_push(&searches->marks, mark);
	}
}

struct search_place searches_place(const struct searches *searches, uint64_t number)
{
	if (number < searches->first || number >= searches->end)
		return (struct search_place){ number };

	const struct search_mark *mark = mark_of(searches, number);
	uint64_t first = number - mark->distance;
	unsigned int outcome = first >= searches->first ? mark_of(searches, first)->flags : 0;

	return (struct search_place){ first, mark->flags, mark->flags & SEARCH_TRY,
				      outcome & SEARCH_FOUND, outcome & SEARCH_CONTINUED };
}

void searches_free(struct searches *searches)
{
	vector_free(&searches->marks);
}
