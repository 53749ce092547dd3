/* Prints the struct python_layout of the CPython whose headers it is compiled with. */
#define Py_BUILD_CORE
#include <Python.h>
#include <frameobject.h>
#include <stddef.h>
#include <ttop/callchain/python_copy.h>

#if PY_MINOR_VERSION >= 14
#include <pycore_interpframe_structs.h>
#elif PY_MINOR_VERSION >= 11
#include <pycore_frame.h>
#endif

#define MEMBER(name, value) printf("\t." #name " = %d,\n", (int)(value))

/* These are the same in every version, so they are constants in ttop. */
_Static_assert(offsetof(PyObject, ob_type) == PYTHON_OBJECT_TYPE, "");
_Static_assert(offsetof(PyTypeObject, tp_basicsize) == PYTHON_TYPE_SIZE, "");
_Static_assert(offsetof(PyVarObject, ob_size) == offsetof(struct python_string, length), "");
_Static_assert(offsetof(PyASCIIObject, length) == offsetof(struct python_string, length), "");
_Static_assert(offsetof(PyASCIIObject, state) == offsetof(struct python_string, state), "");
_Static_assert(offsetof(PyBytesObject, ob_sval) == PYTHON_BYTES_DATA, "");

static int has_usual_string_state(void)
{
	PyASCIIObject string = { .state = { .kind = 4, .compact = 1 } };
	__u8 state = *(__u8 *)&string.state;

	string.state.ascii = 1;
	return PYTHON_STRING_WIDTH(state) == 4 && state & PYTHON_STRING_COMPACT &&
	       (*(__u8 *)&string.state ^ state) == PYTHON_STRING_ASCII;
}

static void print_thread(void)
{
	MEMBER(thread_id, offsetof(PyThreadState, thread_id));
#if PY_MINOR_VERSION <= 10
	MEMBER(thread_frame, offsetof(PyThreadState, frame));
#elif PY_MINOR_VERSION >= 13
	MEMBER(thread_frame, offsetof(PyThreadState, current_frame));
#else
	MEMBER(cframe_frame, offsetof(_PyCFrame, current_frame));
#endif
#if PY_MINOR_VERSION >= 10 && PY_MINOR_VERSION <= 12
	MEMBER(thread_cframe, offsetof(PyThreadState, cframe));
#endif
#if PY_MINOR_VERSION == 10
	MEMBER(cframe_previous, offsetof(CFrame, previous));
#elif PY_MINOR_VERSION == 11
	MEMBER(cframe_previous, offsetof(_PyCFrame, previous));
#endif
}

#if PY_MINOR_VERSION <= 10
static void print_frame(void)
{
	MEMBER(frame_type_size, sizeof(PyFrameObject));
	MEMBER(frame_read, offsetof(PyFrameObject, f_lineno));
	MEMBER(frame_previous, offsetof(PyFrameObject, f_back));
	MEMBER(frame_code, offsetof(PyFrameObject, f_code));
	MEMBER(frame_position, offsetof(PyFrameObject, f_lasti));
	MEMBER(code_size, sizeof(PyCodeObject));
}
#else
static void print_frame(void)
{
	MEMBER(frame_read, offsetof(_PyInterpreterFrame, localsplus));
	MEMBER(frame_previous, offsetof(_PyInterpreterFrame, previous));
#if PY_MINOR_VERSION <= 12
	MEMBER(frame_code, offsetof(_PyInterpreterFrame, f_code));
	MEMBER(frame_position, offsetof(_PyInterpreterFrame, prev_instr));
#else
	MEMBER(frame_code, offsetof(_PyInterpreterFrame, f_executable));
	MEMBER(frame_position, offsetof(_PyInterpreterFrame, instr_ptr));
#endif
	MEMBER(frame_owner, offsetof(_PyInterpreterFrame, owner));
	MEMBER(owner_generator, FRAME_OWNED_BY_GENERATOR);
#if PY_MINOR_VERSION == 11
	MEMBER(frame_is_entry, offsetof(_PyInterpreterFrame, is_entry));
#elif PY_MINOR_VERSION <= 13
	MEMBER(owner_entry, FRAME_OWNED_BY_CSTACK);
#else
	MEMBER(owner_entry, FRAME_OWNED_BY_INTERPRETER);
#endif
	MEMBER(code_size, offsetof(PyCodeObject, co_code_adaptive));
	MEMBER(code_first_traceable, offsetof(PyCodeObject, _co_firsttraceable));
}
#endif

int main(void)
{
	if (!has_usual_string_state())
		return 1;
	puts("{");
	MEMBER(minor, PY_MINOR_VERSION);
	print_thread();
	print_frame();
	MEMBER(code_name, offsetof(PyCodeObject, co_name));
	MEMBER(code_file, offsetof(PyCodeObject, co_filename));
	MEMBER(code_first_line, offsetof(PyCodeObject, co_firstlineno));
#if PY_MINOR_VERSION <= 9
	MEMBER(code_lines, offsetof(PyCodeObject, co_lnotab));
#else
	MEMBER(code_lines, offsetof(PyCodeObject, co_linetable));
#endif
	MEMBER(ascii_data, sizeof(PyASCIIObject));
	MEMBER(wide_data, sizeof(PyCompactUnicodeObject));
	puts("},");
	return 0;
}
