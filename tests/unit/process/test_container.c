/* The cgroups and the files are laid out as the runtimes' sources make them. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <ttop/base/file.h>
#include <ttop/process/container.h>
#include <unistd.h>

#include "src/process/containers/runtimes.h"
#include "tests/support/unit.h"

#define ID "4f3c2b1a09d84f3c2b1a09d84f3c2b1a09d84f3c2b1a09d84f3c2b1a09d8beef"
#define OTHER "aaaabbbbcccc4f3c2b1a09d84f3c2b1a09d84f3c2b1a09d84f3c2b1a09d8beef"
#define POD "0badc0de-1111-2222-3333-444455556666"
#define POD_SLICE "kubepods-burstable-pod0badc0de_1111_2222_3333_444455556666.slice"
#define IN_POD "/kubepods.slice/kubepods-burstable.slice/" POD_SLICE
#define TASKS "/io.containerd.runtime.v2.task/"

static void cgroups_tell_their_containers(void **state)
{
	static const char *const cases[][2] = {
		{ "/system.slice/docker-" ID ".scope", "4f3c2b1a09d8" },
		{ "/docker/" ID "/init.scope", "4f3c2b1a09d8" },
		{ "/../" ID, "4f3c2b1a09d8" },
		{ "/machine.slice/libpod-" ID ".scope/container", "4f3c2b1a09d8" },
		{ "/machine.slice/libpod-conmon-" ID ".scope", "" },
		{ "/machine.slice/machine-libpod_pod_" OTHER ".slice/libpod-" ID ".scope",
		  "aaaabbbb/4f3c2b1a09d8" },
		{ "/libpod_parent/" OTHER "/conmon", "" },
		{ "/system.slice/" ID ".service", "" },
		{ IN_POD "/cri-containerd-" ID ".scope", "0badc0de/4f3c2b1a09d8" },
		{ IN_POD "/crio-" ID ".scope/container", "0badc0de/4f3c2b1a09d8" },
		{ IN_POD "/crio-conmon-" ID ".scope", "" },
		{ "/kubepods/besteffort/pod" POD "/crio-" ID, "0badc0de/4f3c2b1a09d8" },
		{ "/system.slice/containerd.service/" POD_SLICE ":cri-containerd:" ID,
		  "0badc0de/4f3c2b1a09d8" },
		{ "/docker/" OTHER "/kubelet.slice/kubelet-" POD_SLICE "/cri-containerd-" ID
		  ".scope",
		  "0badc0de/4f3c2b1a09d8 < aaaabbbbcccc" },
		{ "/lxc.payload.db.example.org/system.slice/docker-" ID ".scope",
		  "4f3c2b1a09d8 < db.example.org" },
		{ "/lxc.monitor.db", "" },
		{ "/lxc/101/ns", "101" },
		{ "/lxc", "" },
		{ "/machine.slice/systemd-nspawn@my\\x2dbox.service/payload/init.scope", "my-box" },
		{ "/machine.slice/systemd-nspawn@box.service/supervisor", "" },
		{ "/machine.slice/machine-my\\x2dbox.1.scope/payload", "my-box.1" },
		{ "/machine.slice/box.scope/payload", "box" },
		{ "/system.slice/docker.service", "" },
		{ "", "" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const struct string *chain = container_chain_from_path(cases[i][0]);
		struct buffer text = { 0 };
		struct container container;

		for (size_t at = 0; container_next(chain, &at, &container);) {
			buffer_add_text(&text, text.length ? " < " : "");
			container_format_brief(&text, &container);
		}
		assert_string_equal(buffer_text(&text), cases[i][1]);
		buffer_free(&text);
		shared_put(chain);
	}
}

/* Makes the files, which are pairs of a path and a text, below a new root and looks there. */
static void expect_name(const char *wanted, const char *const *files)
{
	struct container_facts facts = { ID, .pod_id = POD };
	char root[] = "/tmp/ttop-containers-XXXXXX";
	struct name_list made = { 0 };

	name_list_add(&made, mkdtemp(root));
	for (; *files; files += 2) {
		char *path = xasprintf("%s%s", root, files[0]);

		for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/'));
		     *slash = '/') {
			*slash = '\0';
			if (!mkdir(path, 0700))
				name_list_add(&made, path);
		}

		int fd = creat(path, 0600);

		assert_int_equal(file_write_all(fd, files[1], strlen(files[1])), 0);
		close(fd);
		vector_push(&made, path);
	}

	int fd = open(root, O_PATH);

	runtimes_name(&facts, fd, &(struct container_monitor){ 0 });
	close(fd);
	for (size_t i = made.count; i-- > 0;)
		remove(made.items[i]);
	name_list_free(&made);

	char *found = xasprintf("%s/%s/%s", facts.pod_namespace, facts.pod, facts.name);

	assert_string_equal(found, wanted);
	free(found);
}

#define EXPECT_NAME(wanted, ...) expect_name(wanted, (const char *const[]){ __VA_ARGS__, NULL })
#define LABELS                                                                              \
	"\"io.kubernetes.container.name\": \"app\", \"io.kubernetes.pod.name\": \"shop\", " \
	"\"io.kubernetes.pod.namespace\" : \"prod\""

static void the_runtimes_files_tell_their_names(void **state)
{
	EXPECT_NAME(
		"//web", "/var/lib/docker/containers/" ID "/config.v2.json",
		"{\"Config\":{\"Env\":[\"\\\"Name\\\":\\\"/fake\\\"\"],\"Labels\":{\"Name\":"
		"\"fake\"}},\"Name\":\"/w\\u0065b\",\"MountPoints\":{\"/v\":{\"Name\":\"v\"}}}");
	EXPECT_NAME("//moved", "/run/containerd" TASKS "moby/" ID "/config.json",
		    "{\"mounts\":[{\"source\":\"/srv/docker/containers/" ID "/hostname\"}]}",
		    "/srv/docker/containers/" ID "/config.v2.json", "{\"Name\":\"/moved\"}");
	EXPECT_NAME("prod/shop/app", "/var/lib/docker/containers/" ID "/config.v2.json",
		    "{\"Config\":{\"Labels\":{" LABELS "}},\"Name\":\"/k8s_app_shop_prod_1_0\"}");
	EXPECT_NAME("prod/shop/app",
		    "/run/containers/storage/overlay-containers/" ID "/userdata/config.json",
		    "{\"annotations\": {\"io.kubernetes.cri-o.SandboxID\": \"" OTHER "\", " LABELS
		    "}}");
	EXPECT_NAME("prod/shop/POD", "/run/k3s/containerd" TASKS "k8s.io/" ID "/config.json",
		    "{\"annotations\":{\"io.kubernetes.cri.container-type\":\"sandbox\","
		    "\"io.kubernetes.cri.sandbox-name\":\"shop\","
		    "\"io.kubernetes.cri.sandbox-namespace\":\"prod\"}}");
	EXPECT_NAME("//brief",
		    "/var/lib/containers/storage/overlay-containers/volatile-containers.json",
		    "[{\"id\":\"" OTHER "\",\"names\":[\"other\"]},{\"id\":\"" ID
		    "\",\"names\":[\"brief\",\"alias\"]}]");
	EXPECT_NAME("/pair/",
		    "/var/lib/containers/storage/vfs-containers/" ID "/userdata/config.json",
		    "{\"annotations\":{\"io.container.manager\":\"libpod\"}}",
		    "/var/lib/containers/storage/db.sql",
		    "\001{\"id\":\"" POD "\",\"name\":\"pair\",\"labels\":{}}");
	EXPECT_NAME("prod/shop/side-car", "/var/log/containers/shop_prod_side-car-" ID ".log", "");
	EXPECT_NAME("//", "/var/lib/docker/containers/" ID "/config.v2.json", "}]{\"Name\\");
}

static void names_globs_and_ids_choose(void **state)
{
	const struct container web = { ID, "web", "shop-5d8f", "prod", POD };

	assert_true(container_is_called(&web, "w*", false));
	assert_false(container_is_called(&web, "we", true));
	assert_true(container_is_called(&web, "4f", true));
	assert_false(container_is_called(&web, "4f", false));
	assert_true(container_is_in_pod(&web, "shop-*"));
	assert_true(container_is_in_pod(&web, "prod/shop-5d8f"));
	assert_true(container_is_in_pod(&web, POD));
	assert_false(container_is_in_pod(&web, "test/shop-5d8f"));
	assert_false(container_is_in_pod(&web, "shop"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(cgroups_tell_their_containers),
		cmocka_unit_test(the_runtimes_files_tell_their_names),
		cmocka_unit_test(names_globs_and_ids_choose),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
