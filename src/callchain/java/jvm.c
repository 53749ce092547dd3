#include "jvm.h"
#include <ttop/base/file.h>
#include <ttop/base/hash.h>
#include <ttop/base/units.h>

/* To free code and use its place again takes the JVM a collection or a sweep, which is longer. */
#define TRUST_NS (5 * NS_PER_MS)
/* A read takes about a microsecond and a half. */
#define READS_PER_SECOND 200000
#define SITE_BYTES_MAX (8 * MIB)
#define IDLE_SITES_LIFE (60 * NS_PER_S)

struct jvm *jvm_alloc(const struct string *path, int memory_fd, uint64_t library)
{
	struct jvm *jvm = xnew(struct jvm);

	jvm->path = shared_get(path);
	jvm->library = library;
	jvm->unknown = location_alloc_in_language(LANGUAGE_JAVA, path->text, NULL, 0);
	jvm->hotspot.memory.fd = memory_fd;
	return jvm;
}

static size_t site_bytes(const struct java_site *site)
{
	return sizeof(*site) + (site->location ? site->location->shared.bytes : 0);
}

static void free_site(void *site)
{
	shared_put(((struct java_site *)site)->location);
	free(site);
}

static void free_retired(struct jvm *jvm)
{
	vector_for_each(site, &jvm->retired) {
		jvm->site_bytes -= site_bytes(*site);
		free_site(*site);
	}
	vector_free(&jvm->retired);
}

void jvm_free(struct jvm *jvm)
{
	if (!jvm)
		return;
	free_retired(jvm);
	map_free(&jvm->sites, free_site);
	file_close(&jvm->hotspot.memory.fd);
	shared_put(jvm->unknown);
	shared_put(jvm->path);
	free(jvm);
}

void jvm_collect(struct jvm *jvm, uint64_t now_ns)
{
	free_retired(jvm);
	if (jvm->site_bytes > SITE_BYTES_MAX || now_ns - jvm->now_ns > IDLE_SITES_LIFE) {
		map_free(&jvm->sites, free_site);
		jvm->site_bytes = 0;
	}
}

void jvm_begin(struct jvm *jvm, uint64_t now_ns, uint64_t handled_ns)
{
	jvm->now_ns = now_ns;
	jvm->handled_ns = handled_ns;
	vm_memory_refresh(&jvm->hotspot.memory);
	if (now_ns >= jvm->budget_ns) {
		jvm->hotspot.memory.reads_left = READS_PER_SECOND;
		jvm->budget_ns = now_ns + NS_PER_S;
	}
}

bool jvm_connect(struct jvm *jvm, struct error *err)
{
	struct hotspot *vm = &jvm->hotspot;

	if (!vm->version && !hotspot_read_layout(vm, jvm->library, err)) {
		jvm->state = vm->memory.has_ended ? JVM_ENDED : JVM_UNSUPPORTED;
		return vm->memory.has_ended;
	}

	/* The stub that first calls Java is made once the code cache has its bounds. */
	bool is_ready = vm_field(vm, 0, VM_CALL_STUB_RETURN);
	uint64_t low = vm_field(vm, 0, VM_CODE_LOW), high = vm_field(vm, 0, VM_CODE_HIGH);

	if (vm->memory.has_ended) {
		jvm->state = JVM_ENDED;
	} else if (is_ready && !vm->memory.failed) {
		jvm->state = JVM_RUNNING;
		jvm->code_start = low;
		jvm->code_bytes = high - low;
		vm->has_all_scopes = hotspot_has_flag(vm, "DebugNonSafepoints");
	}
	return true;
}

static uint64_t identity_of(struct hotspot *vm, const struct java_site *site)
{
	struct java_method method;

	if (!site->method)
		return java_code_identity(vm, &site->code);
	method_read(vm, site->method, &method);
	return method_identity(vm, &method);
}

static void read_bytecode(struct hotspot *vm, struct java_site *site, struct naming *naming)
{
	struct java_method method;

	method_read(vm, site->method, &method);

	bool has_index = site->address && method.code_bytes;
	uint64_t index = site->address - method.code;

	site->is_native = !method.code_bytes;
	vm->memory.failed |= has_index && index >= method.code_bytes;
	method_add_name(vm, &method, has_index ? (uint32_t)index : BYTECODE_UNKNOWN, naming);
}

static struct java_site *read_site(struct jvm *jvm, uint64_t method, uint64_t address)
{
	struct hotspot *vm = &jvm->hotspot;
	struct java_site site = { .method = method, .address = address, .checked_ns = jvm->now_ns };
	struct naming naming = { 0 };

	vm->memory.failed = jvm->site_bytes > 2 * SITE_BYTES_MAX;
	if (method)
		read_bytecode(vm, &site, &naming);
	else
		java_code_read(vm, address, &site.code, &naming);
	site.identity = identity_of(vm, &site);
	if (!vm->memory.failed && naming.count)
		site.location = location_alloc_in_language(LANGUAGE_JAVA, jvm->path->text,
							   naming.names, naming.count);
	for (size_t i = 0; i < naming.count; i++) {
		free((char *)naming.names[i].symbol);
		free((char *)naming.names[i].file);
	}
	if (vm->memory.failed)
		return NULL;
	if (!method && site.code.kind == CODE_INTERPRETER) {
		jvm->interpreter_start = site.code.blob;
		jvm->interpreter_bytes = site.code.blob_bytes;
	}
	jvm->site_bytes += site_bytes(&site);
	return memcpy(xmalloc(sizeof(site)), &site, sizeof(site));
}

/* Once the process has ended, what was last seen stands. */
static bool is_current(struct jvm *jvm, struct java_site *site)
{
	struct vm_memory *memory = &jvm->hotspot.memory;

	if (jvm->now_ns - site->checked_ns < TRUST_NS)
		return true;
	memory->failed = false;

	bool is_same = identity_of(&jvm->hotspot, site) == site->identity;

	if (memory->failed ? !memory->has_ended : !is_same)
		return false;
	site->checked_ns = jvm->now_ns;
	return true;
}

static const struct java_site *find_site(struct jvm *jvm, uint64_t method, uint64_t address)
{
	uint64_t key = hash_add(hash_add(0, method), address);
	struct java_site *site = map_get(&jvm->sites, key);

	if (site && (site->method != method || site->address != address))
		return NULL;
	if (!site || !is_current(jvm, site)) {
		struct java_site *old = site;

		site = read_site(jvm, method, address);
		if (!site)
			return NULL;
		map_put(&jvm->sites, key, site);
		if (old) {
			site->replaced_ns = jvm->now_ns;
			vector_push(&jvm->retired, old);
		}
	}
	/* An event from before the change was noticed may have run either. */
	return site->replaced_ns > jvm->handled_ns ? NULL : site;
}

const struct java_site *jvm_site_of_code(struct jvm *jvm, uint64_t pc)
{
	return find_site(jvm, 0, pc);
}

const struct java_site *jvm_site_of_bytecode(struct jvm *jvm, uint64_t method, uint64_t bytecode)
{
	return method ? find_site(jvm, method, bytecode) : NULL;
}
