/*
 * File systems that a server or a program provides, such as NFS and FUSE. One that stops answering
 * holds whichever thread asks it, so it is asked from a thread that can be left behind.
 */
#pragma once

#include <sys/types.h>
#include <ttop/base/thread.h>

/* Without asking it, only a disk is known to be none of these. */
bool device_may_be_remote(dev_t device);
bool file_is_remote(int fd);

/*
 * Runs @job on another thread and waits for it. False if @device does not answer: @context then
 * belongs to @discard, which runs once the job has returned, or at once in its place.
 */
bool remote_call(dev_t device, job_function *job, job_function *discard, void *context);
/* Whether the file system of @fd answers now, or did a moment ago. */
bool remote_answers(dev_t device, int fd);
/* Whether a call to @device is overdue. */
bool remote_is_silent(dev_t device);
/* Closes without waiting. */
void remote_close(int *fd);
