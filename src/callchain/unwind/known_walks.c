#include <ttop/base/hash.h>
#include <ttop/callchain/known_walks.h>
#include <ttop/callchain/python_copy.h>

#include "cursor.h"
#include "known_walks.h"

#define MAX_INPUTS 192
#define MAX_PYTHON_BYTES (16 * KIB)
#define MAX_BYTES (8 * MIB)

/* Something that a walk has read: a word at an offset in the copy, or register ~@place. */
struct input {
	int64_t place;
	uint64_t value;
};

struct known_walk {
	uint64_t stamp, ip, sp;
	size_t size; /* the copy must have this many bytes */
	const struct stack *stack;
	size_t count, python_size;
	struct input inputs[]; /* the copy of the Python frames follows */
};

/* A second walk over known frames, which notes where each register's value has come from. */
struct replay {
	const struct user_stack *user;
	const struct register_roles *roles;
	struct input registers[REGISTERS_MAX];
	struct input inputs[MAX_INPUTS];
	size_t count, size;
};

static bool is_plain(const struct user_stack *user)
{
	return user->registers.abi == ABI_NATIVE && user->python.size <= MAX_PYTHON_BYTES &&
	       !user->diverted_count;
}

static uint64_t read_input(const struct user_stack *user, int64_t place)
{
	uint64_t word;

	if (place < 0)
		return user->registers.value[~place];
	memcpy(&word, (const char *)user->bytes + place, sizeof(word));
	return word;
}

static bool starts_alike(const struct known_walk *walk, const struct known_walk *start)
{
	return walk && walk->stamp == start->stamp && walk->ip == start->ip &&
	       walk->sp == start->sp && walk->size <= start->size;
}

static bool has_inputs(const struct known_walk *walk, const struct user_stack *user)
{
	for (const struct input *input = walk->inputs; input < walk->inputs + walk->count; input++)
		if (read_input(user, input->place) != input->value)
			return false;
	return walk->python_size == user->python.size &&
	       (!walk->python_size ||
		(walk->size == user->size &&
		 !memcmp(walk->inputs + walk->count, user->python.bytes, walk->python_size)));
}

static uint64_t hash_python_places(const struct python_stack *python)
{
	struct python_frame frame;
	uint64_t hash = 0;

	for (size_t at = sizeof(struct python_copy); at + sizeof(frame) <= python->size;
	     at = MAX(frame.next, at + sizeof(frame))) {
		memcpy(&frame, (const char *)python->bytes + at, sizeof(frame));
		hash = hash_add(hash,
				(uint64_t)frame.position + ((uint64_t)frame.code.first_line << 32));
	}
	return hash;
}

/*
 * Callers with frames of one size start alike. The first of their walks has the place that the
 * start gives, and the others are placed by what they hold where the first has read.
 */
static struct known_walk **place_of(struct known_walks *known, const struct address_space *space,
				    const struct user_stack *user, bool *is_same)
{
	const struct register_roles *roles = register_roles(ABI_NATIVE);
	const struct known_walk start = { address_space_stamp(space),
					  user->registers.value[roles->ip],
					  user->registers.value[roles->sp], user->size };
	uint64_t hash = hash_add(hash_add(start.stamp, start.ip), start.sp);
	struct known_walk **place = &known->walks[hash % KNOWN_WALKS];
	const struct known_walk *first = *place;

	*is_same = false;
	if (!starts_alike(first, &start))
		return place;
	*is_same = has_inputs(first, user);
	if (*is_same)
		return place;
	for (size_t i = 0; i < first->count; i++)
		hash += read_input(user, first->inputs[i].place) * (2 * i + 1);
	place = &known->walks[hash_add(hash_python_places(&user->python), hash) % KNOWN_WALKS];
	*is_same = starts_alike(*place, &start) && has_inputs(*place, user);
	return place;
}

const struct stack *known_walks_find(struct symbols *symbols, const struct address_space *space,
				     const struct user_stack *user)
{
	bool is_same = false;
	struct known_walk **place =
		is_plain(user) ? place_of(symbols->known_walks, space, user, &is_same) : NULL;

	return is_same ? (*place)->stack : NULL;
}

static bool replay_step(struct replay *replay, const struct site *site)
{
	const struct rule *rule = &site->rule;
	const size_t sp = replay->roles->sp;
	struct input *registers = replay->registers;
	uint64_t cfa = registers[rule->cfa_register].value + rule->cfa_offset;
	uint64_t top = cfa - replay->user->registers.value[sp];

	if (rule->kind != RULE_PLAIN || rule->signal_frame || top > replay->user->size ||
	    top < rule->save_depth || replay->count + 2 > MAX_INPUTS)
		return false;
	if (rule->cfa_register != sp)
		replay->inputs[replay->count++] = registers[rule->cfa_register];
	for (const struct saved_register *save = site->saves; save < site->saves + rule->save_count;
	     save++) {
		int64_t place = (int64_t)top + save->offset;

		if (save->target == sp)
			return false;
		registers[save->target] = (struct input){ place, read_input(replay->user, place) };
	}
	registers[sp].value = cfa;
	replay->inputs[replay->count++] = registers[replay->roles->return_address];
	replay->size = MAX(replay->size, top);
	return true;
}

/* Whether plain rules alone lead through the frames of @stack to the outermost. */
static bool replay_walk(struct replay *replay, struct symbols *symbols,
			const struct address_space *space, const struct stack *stack)
{
	uint64_t ip = replay->user->registers.value[replay->roles->ip];

	for (int64_t i = 0; i < REGISTERS_MAX; i++)
		replay->registers[i] = (struct input){ ~i, replay->user->registers.value[i] };
	for (size_t i = 0, steps = 0; i < stack->depth; i++) {
		if (stack->frames[i].location->language == LANGUAGE_PYTHON)
			continue;
		if (ip != stack->frames[i].address)
			return false;

		const struct site *site = site_in_space(symbols, space, ip, steps++ > 0);

		if (site && i + 1 == stack->depth)
			return site->rule.kind == RULE_OUTERMOST;
		if (!site || !replay_step(replay, site))
			return false;
		ip = without_signature(replay->registers[replay->roles->return_address].value);
	}
	return false;
}

/* The words that placed the Python frames, which have just been decoded. */
static bool add_python_inputs(struct replay *replay, const struct python_frames *frames)
{
	if (!replay->user->python.size)
		return true;
	if (!frames->calls.count || replay->count + frames->cframe_links.count > MAX_INPUTS)
		return false;
	vector_for_each(at, &frames->cframe_links)
		replay->inputs[replay->count++] =
			(struct input){ (int64_t)*at, read_input(replay->user, (int64_t)*at) };
	replay->size = replay->user->size;
	return true;
}

static size_t walk_bytes(size_t count, size_t python_size)
{
	return sizeof(struct known_walk) + count * sizeof(struct input) + python_size;
}

static void free_walk(struct known_walk *walk)
{
	if (walk)
		shared_put(walk->stack);
	free(walk);
}

void known_walks_note(struct symbols *symbols, const struct address_space *space,
		      const struct user_stack *user, const struct stack *stack)
{
	struct known_walks *known = symbols->known_walks;
	uint32_t *seen = &known->seen[stack->shared.hash % KNOWN_WALKS];
	uint32_t hash = (uint32_t)(stack->shared.hash >> 32) & ~1u;
	struct replay replay;
	bool is_same;

	/* Many stacks never come again. The lowest bit marks one that cannot be remembered. */
	if (!is_plain(user) || stack->end != STACK_COMPLETE || *seen == hash + 1)
		return;
	if (*seen != hash) {
		*seen = hash;
		return;
	}
	replay.user = user;
	replay.roles = register_roles(ABI_NATIVE);
	replay.count = replay.size = 0;
	*seen = replay_walk(&replay, symbols, space, stack) &&
				add_python_inputs(&replay, &symbols->python.frames) ?
			0 :
			hash + 1;
	if (*seen)
		return;

	struct known_walk **place = place_of(known, space, user, &is_same);
	struct known_walk *walk = xmalloc(walk_bytes(replay.count, user->python.size));

	*walk = (struct known_walk){ address_space_stamp(space),
				     user->registers.value[replay.roles->ip],
				     user->registers.value[replay.roles->sp],
				     replay.size,
				     shared_get(stack),
				     replay.count,
				     user->python.size };
	memcpy(walk->inputs, replay.inputs, replay.count * sizeof(*walk->inputs));
	if (user->python.size)
		memcpy(walk->inputs + walk->count, user->python.bytes, user->python.size);
	known->bytes += walk_bytes(walk->count, walk->python_size);
	if (*place) {
		known->bytes -= walk_bytes((*place)->count, (*place)->python_size);
		vector_push(&known->replaced, *place);
	}
	*place = walk;
}

static void free_replaced(struct known_walks *known)
{
	while (known->replaced.count)
		free_walk(known->replaced.items[--known->replaced.count]);
}

void known_walks_collect(struct known_walks *known)
{
	free_replaced(known);
	if (known->bytes > MAX_BYTES)
		known_walks_forget(known);
}

void known_walks_forget(struct known_walks *known)
{
	free_replaced(known);
	for (size_t i = 0; i < KNOWN_WALKS; i++)
		free_walk(known->walks[i]);
	vector_free(&known->replaced);
	memset(known, 0, sizeof(*known));
}
