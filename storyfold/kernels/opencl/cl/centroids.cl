// The centroid update and the convergence test.

#define CLUSTER_WEIGHT(cluster) sums[(size_t)(cluster) * (n_features + 1) + n_features]
// A work-group updates one segment of a centroid. Quantization needs the norm, so a dense one is not split.
#define SEGMENT_LENGTH (IS_SPARSE ? SPARSE_SEGMENT_LENGTH : n_features)
#define SEGMENT_COUNT CEIL_DIV(n_features, SEGMENT_LENGTH)
#define NEEDS_TOLERANCE (tol > 0 && status[ITERATION_COUNT] == 0)

// Adds up the clusters' sums in the first iteration. `tol` is relative to the variance, which needs the mean.
STAGE(sum_features) {
    if (!NEEDS_TOLERANCE) return;
    FOR_EACH_BLOCK(start, n_features + 1, FEATURE_BLOCK_SIZE)
        for (int cluster = 0; cluster < n_clusters; cluster++)
            for (int j = start + LOCAL_ID; j < MIN(start + FEATURE_BLOCK_SIZE, n_features + 1);
                 j += WORK_GROUP_SIZE)
                feature_sums[j] =
                    (cluster ? feature_sums[j] : 0) + sums[(size_t)cluster * (n_features + 1) + j];
}

// Halts the run if a cluster is empty, for the host to relocate it. One work-group.
STAGE(find_empty_clusters) {
    if (status[HAS_CONVERGED]) return;
    for (int cluster = LOCAL_ID; cluster < n_clusters; cluster += WORK_GROUP_SIZE)
        if (CLUSTER_WEIGHT(cluster) == 0) atomic_or(status + HAS_EMPTY_CLUSTER, 1);
}

#if IS_QUANTIZED
// A quantized tile holds QUANTIZED_STEP consecutive features of each slot in turn. A CPU also keeps the
// quantized centroids one after another, each padded to a multiple of 16 features, and may have no tiles.
INLINE void quantize_centroid(PARAMETERS, int slot, global const float *centroid, float norm) {
    float factor = QUANTIZATION_FACTOR(norm);
    size_t tile_start =
        (size_t)(slot - slot % TILE_WIDTH) * QUANTIZED_LENGTH + slot % TILE_WIDTH * QUANTIZED_STEP;
    for (uint j = LOCAL_ID; j < (quantized_tiles ? n_features : 0); j += WORK_GROUP_SIZE) {
        size_t index = tile_start + (size_t)(j - j % QUANTIZED_STEP) * TILE_WIDTH + j % QUANTIZED_STEP;
        STORE_QUANTIZED(quantized_tiles, index, centroid[j] * factor);
    }
#if IS_CPU
    for (int j = 0; j < n_features; j++)
        STORE_QUANTIZED(quantized_centroids, (size_t)slot * VECTOR_COUNT * 16 + j, centroid[j] * factor);
#endif
    if (LOCAL_ID == 0) slot_scales[slot] = -2 * DEQUANTIZATION_FACTOR(norm);
}
#endif

// Sets each centroid to its cluster's mean, or to `given_centroids` if that is not null. The centroid of an
// empty cluster is unchanged. Stores each segment's squared norm and squared shift in `segment_totals`.
STAGE(move_centroids) {
    if (IS_HALTED) return;
    FOR_EACH_BLOCK(item, n_clusters * SEGMENT_COUNT, 1) {
        int slot = item % n_clusters, start = item / n_clusters * SEGMENT_LENGTH,
            cluster = slot_to_centroid[slot];
        size_t length = MIN(SEGMENT_LENGTH, n_features - start);
        size_t tile_start =
            (size_t)(slot - slot % tile_width) * n_features + (size_t)start * tile_width + slot % tile_width;
        global float *centroid = centroids + (size_t)cluster * n_features + start;
        float norm = 0, shift = 0;
        global const float *given =
            given_centroids ? given_centroids + (size_t)cluster * n_features + start : 0;
        global const long *sum = sums + (size_t)cluster * (n_features + 1) + start;
        float reciprocal = given || CLUSTER_WEIGHT(cluster) == 0 ? 0 : 1.0f / (float)CLUSTER_WEIGHT(cluster);
        size_t j = LOCAL_ID;
#if IS_CPU
        // Most of a sparse centroid is 0 and stays so. Tile writes are scattered, so unchanged values are
        // skipped.
        float8 norm_lanes = 0, shift_lanes = 0;
        for (; j + 8 <= length; j += 8) {
            float8 old = *(global const unaligned_float8 *)(centroid + j), value = old;
            if (given) {
                value = *(global const unaligned_float8 *)(given + j);
            } else if (reciprocal > 0) {
                long any_bits = 0;
                UNROLL for (int i = 0; i < 8; i++) any_bits |= sum[j + i];
                value = any_bits
                            ? __builtin_convertvector(*(global const unaligned_long8 *)(sum + j), float8) *
                                  reciprocal
                            : 0;
            }
            norm_lanes += value * value;
            if (!pack_mask(value != old)) continue;
            shift_lanes += (value - old) * (value - old);
            *(global unaligned_float8 *)(centroid + j) = value;
            if (IS_SPARSE)
                UNROLL for (int i = 0; i < 8; i++) tiles[tile_start + (j + i) * tile_width] = -2 * value[i];
        }
        norm = reduce_sum(norm_lanes);
        shift = reduce_sum(shift_lanes);
#endif
        for (; j < length; j += WORK_GROUP_SIZE) {
            float old = centroid[j], value = given            ? given[j]
                                             : reciprocal > 0 ? (float)sum[j] * reciprocal
                                                              : old;
            norm += value * value;
            shift += (value - old) * (value - old);
            if (value != old) {
                centroid[j] = value;
                if (IS_SPARSE || !IS_CPU) tiles[tile_start + j * tile_width] = -2 * value;
            }
        }
        norm = sum_across_work_group(norm, scratch);
        shift = sum_across_work_group(shift, scratch);
        if (LOCAL_ID == 0) segment_totals[item] = (float2)(norm, shift);
#if IS_QUANTIZED
        quantize_centroid(ARGUMENTS, slot, centroid, norm);
#endif
    }
}

// Adds up `segment_totals`, and tests convergence unless the centroids were given. One work-group.
STAGE(finish_iteration) {
    int is_active = !IS_HALTED, needs_tolerance = is_active && !given_centroids && NEEDS_TOLERANCE;
    global float *group_shifts = shifts + n_clusters;
    float total_shift = 0, max_shift = 0, out_of_range_count = 0, squared_mean = 0;
    for (int slot = LOCAL_ID; slot < (is_active ? n_clusters : 0); slot += WORK_GROUP_SIZE) {
        float2 total = 0;
        for (int i = 0; i < SEGMENT_COUNT; i++) total += segment_totals[(size_t)i * n_clusters + slot];
        // Rounded up by the error of the sum.
        float shift = sqrt(total.y) * (1 + (n_features + 8) * 0x1p-22f);
        slot_norms[slot] = total.x;
        shifts[slot_to_centroid[slot]] = shift;
        max_shift = IS_CPU && slot % group_width == 0 ? shift : MAX(max_shift, shift);
        if (IS_CPU) group_shifts[slot / group_width] = max_shift;
        total_shift += total.y;
        out_of_range_count += !(total.x < MAX_NORM);
    }
    for (int j = LOCAL_ID; j < (needs_tolerance ? n_features : 0); j += WORK_GROUP_SIZE) {
        float mean = (float)feature_sums[j] / (float)feature_sums[n_features];
        squared_mean += mean * mean;
    }
    total_shift = sum_across_work_group(total_shift, scratch);
    out_of_range_count = sum_across_work_group(out_of_range_count, scratch);
    squared_mean = sum_across_work_group(squared_mean, scratch);
    scratch[LOCAL_ID] = max_shift;
    BARRIER();
    if (LOCAL_ID == 0 && is_active) {
#if !IS_CPU
        for (int i = 1; i < WORK_GROUP_SIZE; i++) max_shift = MAX(max_shift, scratch[i]);
        group_shifts[0] = max_shift;
#endif
        if (needs_tolerance)
            status[TOLERANCE] = as_int(tol * MAX(mean_norm - squared_mean, 0.0f) / n_features);
        if (given_centroids) {
            status[IS_OUT_OF_RANGE] = out_of_range_count > 0;
        } else {
            status[HAS_CONVERGED] = total_shift <= as_float(status[TOLERANCE]);
            status[IS_STATIONARY] = total_shift == 0;
            status[ITERATION_COUNT]++;
        }
    }
}
