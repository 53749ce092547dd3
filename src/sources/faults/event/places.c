#include "places.h"

#include <sys/mman.h>
#include <ttop/base/hash.h>
#include <ttop/callchain/locate.h>
#include <ttop/engine/for_sources.h>

#include "memory.h"

struct place *places_find(struct places *places, struct address_space *space, uint64_t address)
{
	uint64_t version = address_space_version(space);
	struct place *place = &places->places[hash_add(version, address) % REMEMBERED_PLACES];

	places->is_used = true;
	if (place->version != version || place->address != address)
		*place = (struct place){ version, address, address_space_find(space, address) };
	return place;
}

const struct location *place_symbol(struct place *place, struct source *source,
				    const struct address_space *space)
{
	if (place->has_symbol)
		return place->symbol;

	struct symbols *symbols = engine_symbols(source->engine);

	place->has_symbol = true;
	place->symbol = place->mapping->protection & PROT_EXEC ?
				location_of_code(symbols, space, place->address, false) :
				location_of_data(symbols, space, place->address);
	return place->symbol;
}

const struct string *places_name(struct places *places, struct source *source,
				 struct address_space *space, const struct mapping *mapping)
{
	uint64_t version = address_space_version(space);
	struct named_mapping *named =
		&places->names[hash_add(version, mapping->start) % REMEMBERED_MAPPINGS];

	places->is_used = true;
	if (named->version != version || named->mapping != mapping) {
		const char *name = mapping_name(space, mapping);

		*named = (struct named_mapping){ version, mapping,
						 source_string(source, name, strlen(name)) };
	}
	return named->name;
}

void places_forget(struct places *places)
{
	if (places->is_used)
		memset(places, 0, sizeof(*places));
}
