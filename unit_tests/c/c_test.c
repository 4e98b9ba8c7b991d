// usage: c_test NEW-FOLDER

#include <larder/larder.h>

#include <pthread.h>
#include <stdio.h>
#include <string.h>

static int passed, failed;

static void check(int holds, const char* what, int line) {
  ++*(holds ? &passed : &failed);
  if (!holds) fprintf(stderr, "line %d: %s; last error: %s\n", line, what, larder_last_error());
}

static int is_failure(int status, int expected, const char* words) {
  return status == expected && strstr(larder_last_error(), words) != NULL;
}

#define CHECK(condition) check(condition, #condition, __LINE__)
#define OK(call) CHECK((call) == LARDER_OK)
#define REFUSED(call, words) CHECK(is_failure(call, LARDER_USAGE_ERROR, words))

enum { rows = 5, columns = 7 };
static const int64_t shape[] = {rows, columns};
static double model[rows][columns];

static larder_array matrix(double (*data)[columns]) {
  larder_array array = {0};
  OK(larder_describe(data, LARDER_FLOAT64, 2, shape, LARDER_C_ORDER, LARDER_HOST, &array));
  return array;
}

static size_t live(const char* path, int place) {
  larder_usage usage = {0};
  OK(larder_shelf_usage(path, place, &usage));
  return usage.live;
}

static void test_allocation(void) {
  void* data = NULL;
  int own = 0;
  for (int place = LARDER_HOST; place <= LARDER_PINNED; ++place) {
    OK(larder_allocate("c/block", 1000, place, &data));
    CHECK(live("c", place) == 1000 && live("c", (place + 1) % 4) == 0);
    CHECK((uintptr_t)data % 64 == 0);
    OK(larder_free(data));
  }
  REFUSED(larder_free(data), "double free");
  REFUSED(larder_free(&own), "foreign pointer");
  OK(larder_allocate("c/empty", 0, LARDER_HOST, &data));
  CHECK(data == NULL);
  OK(larder_free(data));
  REFUSED(larder_allocate(NULL, 8, LARDER_HOST, &data), "'label' is null");
  REFUSED(larder_allocate("c/block", 8, LARDER_HOST, NULL), "'data' is null");
  REFUSED(larder_allocate("c/block", 8, -1, &data), "-1 is not a place");
  REFUSED(larder_allocate("c/block", (size_t)-8, LARDER_HOST, &data), "overflows");
  CHECK(data == NULL && live("c", LARDER_HOST) == 0);

  larder_array array;
  REFUSED(larder_allocate_array("c/a", 0, 2, shape, 0, LARDER_HOST, &array), "0 is not a type");
  REFUSED(larder_allocate_array("c/a", LARDER_BOOL, 9, shape, 0, LARDER_HOST, &array), "rank 9");
  REFUSED(larder_allocate_array("c/a", LARDER_BOOL, 2, shape, 2, LARDER_HOST, &array), "order");
  size_t returned = 0;
  OK(larder_trim(&returned));
  CHECK(returned >= 1000);
}

static void test_ledger(void) {
  larder_array array, refused;
  larder_usage usage = {0};
  const char* text = "";
  OK(larder_set_budget("mesh", LARDER_HOST, 100));
  OK(larder_push_shelf("mesh"));
  OK(larder_allocate_array("ids", LARDER_UINT16, 2, shape, LARDER_C_ORDER, LARDER_HOST, &array));
  CHECK(array.strides[0] == 2 * columns && array.strides[1] == 2);
  CHECK(is_failure(larder_allocate_array("more", LARDER_UINT8, 2, shape, 0, LARDER_HOST, &refused),
                   LARDER_OUT_OF_MEMORY, "budget"));
  OK(larder_pop_shelf());
  OK(larder_shelf_usage("mesh", LARDER_HOST, &usage));
  CHECK(usage.live == 70 && usage.peak == 70 && usage.count == 1 && usage.budget == 100);
  OK(larder_report(LARDER_JSON, &text));
  CHECK(strstr(text, "\"ids\"") != NULL && strstr(text, "unsigned short") != NULL);
  OK(larder_free(array.data));
}

static void* fail_on_a_thread(void* saw_its_own) {
  const int was_clear = *larder_last_error() == '\0';
  *(int*)saw_its_own = was_clear && is_failure(larder_pop_shelf(), LARDER_USAGE_ERROR, "pop");
  return NULL;
}

static void test_each_thread_has_its_message(void) {
  pthread_t thread;
  int saw_its_own = 0;
  OK(larder_push_shelf("main"));
  REFUSED(larder_save_report(NULL), "'path' is null");
  CHECK(pthread_create(&thread, NULL, fail_on_a_thread, &saw_its_own) == 0);
  CHECK(pthread_join(thread, NULL) == 0 && saw_its_own);
  CHECK(strstr(larder_last_error(), "'path' is null") != NULL);
  OK(larder_pop_shelf());
}

static void test_copies(void) {
  double turned[columns][rows];
  larder_array host = matrix(model), device, back;
  OK(larder_map("c/twin", &host, LARDER_C_ORDER, &device));
  CHECK(live("c", LARDER_DEVICE) == sizeof model);
  OK(larder_describe(turned, LARDER_FLOAT64, 2, shape, LARDER_FORTRAN_ORDER, LARDER_HOST, &back));
  OK(larder_copy(&back, &device));
  for (int i = 0; i < rows * columns; ++i)
    CHECK(turned[i % columns][i / columns] == model[i / columns][i % columns]);
  REFUSED(larder_release(&device), "not from larder::share");
  OK(larder_free(device.data));
}

static void test_fields(void) {
  const int64_t shapes[] = {2, 3, 1, 3, 2, 1};
  const larder_field_pool pool = {"flow", 2, shapes};
  const int16_t grid_values[] = {0, 1, 2, 10, 11, 12}, pencil_values[] = {0, 10, 1, 11, 2, 12};
  larder_array pencils, grid;
  OK(larder_get_field(&pool, "w", LARDER_INT16, 0, LARDER_PINNED, &pencils));
  OK(larder_get_field(&pool, "u", LARDER_INT16, 1, LARDER_PINNED, &grid));
  memcpy(grid.data, grid_values, sizeof grid_values);
  OK(larder_reorder(&pool, &pencils, 0, &grid, 1));
  CHECK(memcmp(pencils.data, pencil_values, sizeof pencil_values) == 0);
  REFUSED(larder_reorder(&pool, &pencils, 1, &grid, 1), "is not of direction 1");
  REFUSED(larder_get_field(&pool, "u", LARDER_INT16, -1, LARDER_HOST, &grid), "0 to 1, not -1");
  OK(larder_free(pencils.data));
  OK(larder_free(grid.data));
}

static void test_paged(larder_store* store) {
  const int64_t page[] = {2, 4}, begin[] = {1, 3}, end[] = {rows, 4}, beyond[] = {rows, 9};
  double column[rows - 1], whole[rows][columns];
  larder_array values = matrix(model), window;
  larder_paged* paged = NULL;
  larder_walk* walk = NULL;
  int64_t found[LARDER_MOST_AXES];
  int type = 0, rank = 0;
  OK(larder_paged_create(store, "a", LARDER_FLOAT64, 2, shape, LARDER_C_ORDER, page, NULL, &paged));
  OK(larder_paged_write(paged, NULL, NULL, &values));
  OK(larder_paged_close(paged));
  REFUSED(larder_paged_close(paged), "has been closed");
  REFUSED(larder_paged_sync((larder_paged*)store), "a handle of another kind");

  OK(larder_paged_open(store, "a", &paged));
  OK(larder_paged_info(paged, &type, &rank, found, NULL));
  CHECK(type == LARDER_FLOAT64 && rank == 2 && found[0] == rows && found[1] == columns);
  found[0] = rows - 1;
  OK(larder_describe(column, LARDER_FLOAT64, 1, found, LARDER_C_ORDER, LARDER_HOST, &values));
  OK(larder_paged_read(paged, begin, end, &values));
  for (int i = 1; i < rows; ++i) CHECK(column[i - 1] == model[i][3]);
  REFUSED(larder_paged_read(paged, begin, beyond, &values), "[3, 9) is out of bounds on axis 1");

  OK(larder_walk_open(paged, LARDER_UPDATES, LARDER_C_ORDER, NULL, &walk));
  while (larder_walk_next(walk, LARDER_FLOAT64, &window, found) == LARDER_OK && window.data) {
    for (int64_t i = 0; i < window.shape[0] * window.shape[1]; ++i)
      ((double*)window.data)[i] += (double)(1000 * (found[0] + i / window.shape[1]));
  }
  OK(larder_walk_close(walk));
  values = matrix(whole);
  OK(larder_paged_read(paged, NULL, NULL, &values));
  for (int i = 0; i < rows; ++i) {
    for (int j = 0; j < columns; ++j) CHECK(whole[i][j] == model[i][j] + 1000 * i);
  }
  OK(larder_paged_close(paged));
}

static void test_checkpoints(larder_store* store) {
  double u[rows][columns];
  larder_field field = {"u", matrix(u), NULL};
  larder_pending* pending = NULL;
  int64_t step = -1, steps[1];
  size_t count = 0;
  int found = 1;
  OK(larder_restore(store, "run", &field, 1, NULL, &step, &found));
  CHECK(!found && step == -1);
  REFUSED(larder_restore(store, "run", &field, 1, NULL, &step, NULL), "there is no checkpoint");
  memset(u, 0, sizeof u);
  OK(larder_checkpoint(store, "run", 1, &field, 1, 2, NULL));
  memcpy(u, model, sizeof u);
  OK(larder_checkpoint(store, "run", 2, &field, 1, 2, &pending));
  memset(u, 0, sizeof u);
  OK(larder_wait(pending));
  REFUSED(larder_wait(pending), "has been closed");
  OK(larder_checkpoint_steps(store, "run", steps, 1, &count));
  CHECK(count == 2 && steps[0] == 1);
  OK(larder_restore(store, "run", &field, 1, NULL, &step, &found));
  CHECK(found && step == 2 && memcmp(u, model, sizeof u) == 0);
  field.array.type = LARDER_INT64;
  REFUSED(larder_restore(store, "run", &field, 1, NULL, NULL, NULL), "is now int64");
}

int main(int argc, char** argv) {
  char tiers[4096];
  larder_store* store = NULL;
  void* data = NULL;
  if (argc != 2) return 2;
  for (int i = 0; i < rows * columns; ++i) model[i / columns][i % columns] = i + 0.5;
  REFUSED(larder_allocate("early", 8, LARDER_HOST, &data), "call larder_initialize first");
  OK(larder_initialize());
  test_allocation();
  test_ledger();
  test_each_thread_has_its_message();
  test_copies();
  test_fields();
  snprintf(tiers, sizeof tiers, "dir:%s/not/a/folder", argv[0]);
  CHECK(is_failure(larder_store_open(tiers, &store), LARDER_STORE_ERROR, "not/a/folder"));
  snprintf(tiers, sizeof tiers, "dir:%s", argv[1]);
  OK(larder_store_open(tiers, &store));
  test_paged(store);
  test_checkpoints(store);
  OK(larder_store_close(store));
  OK(larder_finalize());
  REFUSED(larder_fence(), "has been finalized");
  printf("%d checks passed, and %d failed\n", passed, failed);
  return failed != 0;
}
