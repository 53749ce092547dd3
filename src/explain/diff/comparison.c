#include "comparison.h"

#include <inttypes.h>
#include <ttop/base/escape.h>
#include <ttop/base/file.h>
#include <ttop/base/hash.h>
#include <ttop/explain/cause.h>

#include "subjects.h"

#define CUT_MARK "..."

struct pair *pairs_add(struct pairs *pairs, uint64_t key, const struct fact *fact)
{
	struct pair *pair = map_get(&pairs->by_key, key);

	if (!pair) {
		pair = xnew(struct pair);
		map_put(&pairs->by_key, key, pair);
		vector_push(&pairs->all, pair);
	}

	struct half *half = &pair->of[fact->side];

	half->fact = half->fact ?: fact;
	half->count += fact->count;
	half->ns += fact->ns;
	half->flags |= fact->flags;
	return pair;
}

const struct pair *pairs_get(const struct pairs *pairs, uint64_t key)
{
	static const struct pair empty;

	return map_get(&pairs->by_key, key) ?: &empty;
}

void pairs_free(struct pairs *pairs)
{
	map_free(&pairs->by_key, free);
	vector_free(&pairs->all);
}

uint64_t file_name_key(const struct fact *fact)
{
	const char *name = path_basename(fact->subject), *version = strstr(name, ".so.");

	return hash_bytes(name, version ? version - name + strlen(".so") : strlen(name));
}

bool is_doubtful(const struct fact *fact)
{
	const struct event *event = fact->example;

	if (event_role(event, ROLE_PATH).kind)
		return event_role(event, ROLE_PATH).kind == VALUE_UNREADABLE ||
		       event_field(event, "path_late").as.number;
	if (fact->topic == TOPIC_PEER && !*fact->subject)
		return true;
	/* Chance seldom makes an internet address. */
	return event_field(event, "late").as.number && subject_port(fact->subject) < 0;
}

static uint64_t peer_call_key(const struct fact *fact)
{
	return hash_add(fact->program_key, hash_text(fact->call));
}

void comparison_note_unread(struct comparison *comparison, const struct fact *fact)
{
	size_t known = strlen(fact->place) - MIN(strlen(fact->place), strlen(CUT_MARK));

	if (fact->topic == TOPIC_ACTIVITY || !is_doubtful(fact))
		return;
	if (fact->topic == TOPIC_PEER && !subject_is_address(fact->subject))
		pairs_add(&comparison->unread, peer_call_key(fact), fact);
	else if (!strcmp(fact->place + known, CUT_MARK))
		pairs_add(&comparison->unread,
			  hash_add(hash_bytes(fact->place, known), hash_text(fact->outcome)), fact);
}

bool may_be_unread_there(const struct comparison *comparison, const struct fact *fact)
{
	const struct pairs *unread = &comparison->unread;
	bool may = fact->topic == TOPIC_PEER &&
		   pairs_get(unread, peer_call_key(fact))->of[!fact->side].fact;

	for (size_t known = strlen(fact->place); !may && unread->all.count && known; known--) {
		uint64_t key = hash_add(hash_bytes(fact->place, known), hash_text(fact->outcome));

		may = pairs_get(unread, key)->of[!fact->side].fact;
	}
	return may;
}

bool has_grown(const struct comparison *comparison, const uint64_t amounts[SIDE_COUNT],
	       enum side side, double factor, uint64_t least)
{
	double larger = (double)amounts[side] * comparison->scales[side];

	/* The other amount stays whole, so that scaling can only excuse a difference. */
	return larger >= factor * (double)amounts[!side] &&
	       larger >= (double)amounts[!side] + (double)least;
}

struct buffer change_begin(const struct fact *fact)
{
	struct buffer text = { 0 };

	escape_c_string(&text, *fact->program ? fact->program : "the run");
	buffer_add_char(&text, ' ');
	return text;
}

void change_add_times(struct buffer *text, uint64_t count)
{
	if (count != 1)
		buffer_printf(text, " %" PRIu64 " times", count);
}

struct change *change_add(struct comparison *comparison, struct change model,
			  const struct fact *fact, struct buffer *text)
{
	model.text = buffer_take(text);
	model.event = fact->example;
	model.side = fact->side;
	vector_push(comparison->changes, model);
	return &comparison->changes->items[comparison->changes->count - 1];
}

void change_add_evidence(struct change *change, struct buffer *line)
{
	if (line->length)
		vector_push(&change->evidence, buffer_take(line));
	buffer_free(line);
}

void change_add_cause(struct change *change)
{
	struct buffer line = { 0 };

	buffer_add_text(&line, "cause: ");
	if (!cause_format(&line, change->event))
		buffer_clear(&line);
	change_add_evidence(change, &line);
}
