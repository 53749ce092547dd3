#include "callchains.h"

#include <ttop/base/escape.h>
#include <ttop/base/file.h>
#include <ttop/base/hash.h>
#include <ttop/base/text.h>

#include "subjects.h"

#define RUST_HASH_LENGTH (sizeof("::h0123456789abcdef") - 1)

struct merging {
	struct tree *tree;
	struct map *amounts;
	struct map program_names; /* by key: the first fact of that program */
	VECTOR(struct stack_line) lines;
	struct buffer label;
};

/* Offsets, the compiler's clones and Rust's hashes change with each build. */
static void add_function(struct buffer *out, const struct stack_line *line)
{
	static const char *const clones[] = { ".isra.", ".part.", ".constprop.", ".lto_priv.",
					      ".llvm.", ".cold",  " [clone " };
	const char *symbol = line->name->symbol;

	if (!symbol) {
		const char *object = path_basename(line->frame->location->object ?: "unknown");
		const char *version = strstr(object, ".so.");

		buffer_add_text(out, *object == '[' ? "" : "[");
		escape_text(out, object, version ? (size_t)(version - object) + 3 : strlen(object));
		buffer_add_text(out, *object == '[' ? "" : "]");
		return;
	}

	size_t length = strlen(symbol);

	for (size_t i = 0; i < ARRAY_SIZE(clones) && !line->frame->location->language; i++)
		if (strstr(symbol, clones[i]))
			length = MIN(length, (size_t)(strstr(symbol, clones[i]) - symbol));
	if (length > RUST_HASH_LENGTH && starts_with(symbol + length - RUST_HASH_LENGTH, "::h") &&
	    strspn(symbol + length - 16, "0123456789abcdef") == 16)
		length -= RUST_HASH_LENGTH;
	escape_text(out, symbol, length);
}

uint64_t call_site_key(const struct event *event)
{
	struct buffer name = { 0 };
	struct stack_line line;

	if (!event_call_site(event, &line))
		return 0;
	add_function(&name, &line);

	uint64_t key = hash_text(buffer_text(&name));

	buffer_free(&name);
	return key;
}

bool diff_prefers_time(const struct diff *diff)
{
	return diff->runs[SIDE_GOOD].about.sources & diff->runs[SIDE_BAD].about.sources &
	       1u << SOURCE_TIME;
}

bool fact_tells_time(const struct run runs[SIDE_COUNT], const struct fact *fact)
{
	unsigned int shared = runs[SIDE_GOOD].about.sources & runs[SIDE_BAD].about.sources;
	enum source_id source = fact->example->type->source->id;

	return shared & 1u << source && (source == SOURCE_TIME || !(shared & 1u << SOURCE_TIME));
}

/* The C library's inner names depend on whether its debug file is installed. */
static bool is_left_out(const struct stack *stack, const struct stack_line *line)
{
	const struct location *location = line->frame->location;

	return location->kernel || stack_frame_is_runtime(stack, line->frame) ||
	       (location->object && matches_any(path_basename(location->object),
						"libc.so* libc-2.* libpthread* ld-*.so*")) ||
	       (line->name->symbol && !strcmp(line->name->symbol, "_start"));
}

/* Empties the label. Frames without names that follow each other are one node. */
static struct call_node *descend(struct merging *merging, struct call_node *node,
				 struct call_node model)
{
	const char *label = buffer_text(&merging->label);

	if (*label == '[' && node->label && !strcmp(node->label, label)) {
		buffer_clear(&merging->label);
		return node;
	}
	return tree_descend(merging->tree, node, &merging->label, model);
}

static struct call_node *leaf_of(struct merging *merging, const struct fact *fact)
{
	const struct stack *stack = fact->example->stack;
	const struct fact *named = map_get(&merging->program_names, fact->program_key);
	struct buffer *label = &merging->label;

	if (!named)
		map_put(&merging->program_names, fact->program_key, (void *)(named = fact));
	escape_c_string(label, named->program);

	struct call_node *node =
		descend(merging, &merging->tree->root, (struct call_node){ .role = CALL_PROCESS });

	merging->lines.count = 0;
	for (struct stack_line line = { 0 }; stack_next_line(stack, &line);)
		if (!is_left_out(stack, &line))
			vector_push(&merging->lines, line);
	for (size_t i = merging->lines.count; i-- > 0;) {
		add_function(label, &merging->lines.items[i]);
		node = descend(merging, node, (struct call_node){ .role = CALL_USER });
	}
	escape_c_string(label, event_is_kind(fact->example, "sample") ? "on a CPU" : fact->call);
	buffer_add_text(label, *fact->outcome ? " " : "");
	escape_c_string(label, fact->outcome);
	return descend(merging, node, (struct call_node){ .role = CALL_EVENT });
}

static struct node_amounts *amounts_of(struct map *amounts, const struct call_node *node)
{
	if (!map_get(amounts, node->key))
		map_put(amounts, node->key, xnew(struct node_amounts));
	return map_get(amounts, node->key);
}

static void add_up(struct map *amounts, struct call_node *node)
{
	struct node_amounts *sum = amounts_of(amounts, node);

	node->total.count = MAX(sum->of[SIDE_GOOD], sum->of[SIDE_BAD]);
	vector_for_each(child, &node->children) {
		add_up(amounts, *child);
		node->total.count += (*child)->total.count;
		for (enum side side = 0; side < SIDE_COUNT; side++)
			sum->of[side] += amounts_of(amounts, *child)->of[side];
	}
}

static uint64_t amount_of(const struct diff *diff, const struct fact *fact, bool by_time)
{
	const struct run *runs = diff->runs;
	enum source_id source = fact->example->type->source->id;

	if (fact->topic != TOPIC_ACTIVITY || !(runs[!fact->side].about.sources & 1u << source))
		return 0;
	/* The other recording may lack the calls that worked. */
	if (source == SOURCE_SYSCALLS && !*fact->outcome && !runs[!fact->side].has_successes)
		return 0;
	if (by_time)
		return fact_tells_time(runs, fact) ? fact->ns : 0;
	return source != SOURCE_TIME || runs[fact->side].about.sources == 1u << SOURCE_TIME ?
		       fact->count :
		       0;
}

void diff_merge_callchains(const struct diff *diff, bool by_time, struct tree *tree,
			   struct map *amounts)
{
	struct merging merging = { tree, amounts };

	for (enum side side = 0; side < SIDE_COUNT; side++) {
		vector_for_each(fact, &diff->runs[side].facts) {
			uint64_t amount = amount_of(diff, *fact, by_time);

			if (amount)
				amounts_of(amounts,
					   tree->nodes.count < TREE_MAX_NODES * (side + 1) ?
						   leaf_of(&merging, *fact) :
						   tree_overflow(tree))
					->of[side] += amount;
		}
	}
	add_up(amounts, &tree->root);
	map_free(&merging.program_names, NULL);
	vector_free(&merging.lines);
	buffer_free(&merging.label);
}
