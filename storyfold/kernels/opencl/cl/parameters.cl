// The parameters of every stage. The host reads their names from this list and binds arguments by name; a
// parameter that it omits is null or zero. All norms are squared.
#define FOR_EACH_PARAMETER(X)                                                                                \
    /* The launch. A CPU runs `stages` for `step_count` steps. k-means++ counts steps from `first_step`. */  \
    X(int, stages)                                                                                           \
    X(int, first_step)                                                                                       \
    X(int, step_count)                                                                                       \
    /* One chunk of rows. `indices` and `indptr` are null for dense rows, and `weights` for unit weights. */ \
    X(int, n_samples)                                                                                        \
    X(int, n_features)                                                                                       \
    X(global const float *restrict, values)                                                                  \
    X(global const int *restrict, indices)                                                                   \
    X(global const int *restrict, indptr)                                                                    \
    X(global const float *restrict, weights)                                                                 \
    X(global float *restrict, norms)                                                                         \
    X(global short *restrict, quantized_rows)                                                                \
    X(global uint *restrict, column_bitmaps)                                                                 \
    /* The chunk's assignment. A previous label of -1 means that the row is not in `sums`. */                \
    X(int, block_size)                                                                                       \
    X(global int *restrict, labels)                                                                          \
    X(global int *restrict, previous_labels)                                                                 \
    X(global float *restrict, distances)                                                                     \
    X(global float *restrict, upper_bounds)                                                                  \
    X(global float *restrict, lower_bounds)                                                                  \
    X(global short *restrict, row_tiles)                                                                     \
    X(global int *restrict, row_lists)                                                                       \
    /* The centroids, by index and by slot (see common.cl). A group is `group_width` consecutive slots. */   \
    X(int, n_clusters)                                                                                       \
    X(int, slot_count)                                                                                       \
    X(int, tile_width)                                                                                       \
    X(int, group_width)                                                                                      \
    X(global float *restrict, centroids)                                                                     \
    X(global const float *restrict, given_centroids)                                                         \
    X(global const int *restrict, slot_to_centroid)                                                          \
    X(global const int *restrict, centroid_to_slot)                                                          \
    X(global float *restrict, tiles)                                                                         \
    X(global short *restrict, quantized_tiles)                                                               \
    X(global short *restrict, quantized_centroids)                                                           \
    X(global float *restrict, slot_norms)                                                                    \
    X(global float *restrict, slot_scales)                                                                   \
    /* The update. `shifts` has each centroid's last displacement, followed by each group's largest. */      \
    X(float, fixed_point_scale)                                                                              \
    X(float, tol)                                                                                            \
    X(float, mean_norm)                                                                                      \
    X(global long *restrict, sums)                                                                           \
    X(global long *restrict, feature_sums)                                                                   \
    X(global float2 *restrict, segment_totals)                                                               \
    X(global float *restrict, shifts)                                                                        \
    X(global int *restrict, status)                                                                          \
    /* The sample of k-means++ (see sample.cl). `first_row` is the index of the chunk's first row. */        \
    X(int, first_row)                                                                                        \
    X(float, sample_rate)                                                                                    \
    X(global int2 *restrict, draws)                                                                          \
    X(int, sample_size)                                                                                      \
    X(global const int *restrict, sample_rows)                                                               \
    X(global float *restrict, sample_values)                                                                 \
    X(global int *restrict, sample_indices)                                                                  \
    X(global const int *restrict, sample_indptr)                                                             \
    X(global float *restrict, sample_norms)                                                                  \
    /* k-means++ (see seeding.cl). */                                                                        \
    X(int, trial_count)                                                                                      \
    X(global const float *restrict, random_values)                                                           \
    X(global float *restrict, potentials)                                                                    \
    X(global int *restrict, candidates)

// A stage runs on any number of work-groups, unless its comment requires one.
#define DECLARE_PARAMETER(type, name) type name,
#define PASS_ARGUMENT(type, name) name,
#define PARAMETERS FOR_EACH_PARAMETER(DECLARE_PARAMETER) int work_group_id, int work_group_count, int step
#define ARGUMENTS FOR_EACH_PARAMETER(PASS_ARGUMENT) work_group_id, work_group_count, step
