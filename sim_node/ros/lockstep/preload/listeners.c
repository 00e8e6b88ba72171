// Callbacks for new messages: the middleware's to us, and ours to an events executor.
#include <linux/futex.h>

#include "endpoints.h"

typedef int set_listener_function(rmw_handle *handle, rmw_listener listener, const void *data);
EXPORT set_listener_function rmw_subscription_set_on_new_message_callback, rmw_service_set_on_new_request_callback,
    rmw_client_set_on_new_response_callback;

// On one of the middleware's threads.
static void on_middleware_mail(const void *data, size_t) {
  endpoint *receiver = (endpoint *)data;
  receiver->has_dds_mail = true;
  own_process->has_dds_mail = true;
  if (own_process == table->world->process)
    futex(&own_process->has_dds_mail, FUTEX_WAKE, 1, 0);
  else if (receiver->listener)
    wake(own_process, 1);
  else if (receiver->base.wait_set)
    wake(receiver->base.wait_set, 1);
}

static set_listener_function *setter_for(endpoint_kind kind) {
  return kind == SUBSCRIPTION ? ROS(rmw_subscription_set_on_new_message_callback)
         : kind == SERVICE    ? ROS(rmw_service_set_on_new_request_callback)
                              : ROS(rmw_client_set_on_new_response_callback);
}

void watch_middleware(endpoint *receiver, bool is_watched) {
  setter_for(receiver->kind)(receiver->handle, is_watched ? on_middleware_mail : NULL, receiver);
}

void announce(endpoint *receiver) {
  receiver->unannounced++;
  if (receiver->listener) wake_in(receiver->base.owner, receiver->base.owner, 1);
}

// The endpoint whose news is oldest.
static endpoint *next_to_announce(void) {
  endpoint *first = NULL;
  for (endpoint *each = own_process->endpoints; each; each = each->next_in_process) {
    if (!each->listener || each->is_closed || !has_mail(each)) continue;
    if (!each->oldest) return each;
    if (each->unannounced && (!first || each->newest->message->order <= first->newest->message->order)) first = each;
  }
  return first;
}

// It stands in for the middleware's thread, and takes turns.
static void *announce_for_ever(void *) {
  ENTER;
  for (;;) {
    endpoint *own;
    for (begin_wait(own_process); !(own = next_to_announce());) sleep_until(NEVER, 0);
    size_t count = earliest(own->unannounced, own->queue_length) ?: 1;
    own->unannounced = 0;
    if (!own->oldest) own->has_dds_mail = false;
    OUTSIDE_LIBRARY((own->listener(own->listener_data, count), 0));
  }
  return NULL;
}

static int set_listener(endpoint_kind kind, rmw_handle *handle, rmw_listener listener, const void *data) {
  static bool has_announcer;
  ENTER;
  endpoint *own = is_held ? recall(handle->data) : NULL;
  if (!own) return setter_for(kind)(handle, listener, data);
  own->listener = listener;
  own->listener_data = data;
  if (listener && !has_announcer)
    has_announcer = !OUTSIDE_LIBRARY(pthread_create(&(pthread_t){0}, NULL, announce_for_ever, NULL));
  wake_in(own_process, own_process, 1);
  return RMW_OK;
}

int rmw_subscription_set_on_new_message_callback(rmw_handle *handle, rmw_listener listener, const void *data) {
  return set_listener(SUBSCRIPTION, handle, listener, data);
}

int rmw_service_set_on_new_request_callback(rmw_handle *handle, rmw_listener listener, const void *data) {
  return set_listener(SERVICE, handle, listener, data);
}

int rmw_client_set_on_new_response_callback(rmw_handle *handle, rmw_listener listener, const void *data) {
  return set_listener(CLIENT, handle, listener, data);
}
