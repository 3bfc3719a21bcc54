#include "job/aggregates.h"

#include "base/caseless.h"
#include "base/str.h"

static const char *const names[] = {
    [AGGREGATE_ADDITIVE] = "bit_xor count count_if count_star countif fsum histogram "
                           "histogram_exact kahan_sum product regr_count sum sum_no_overflow "
                           "sumkahan",
    [AGGREGATE_PICKING] = "any_value arbitrary arg_max arg_max_null arg_max_nulls_last arg_min "
                          "arg_min_null arg_min_nulls_last argmax argmin array_agg bit_and bit_or "
                          "bitstring_agg bool_and bool_or collect_list collect_set first "
                          "group_concat json_group_array json_group_object last list listagg max "
                          "max_by min min_by string_agg variant_group_array variant_group_object",
    [AGGREGATE_OF_ALL] = "approx_count_distinct approx_quantile approx_top_k avg combine_aggr corr "
                         "covar_pop covar_samp decimal_average entropy favg geomean geometric_mean "
                         "json_group_structure kurtosis kurtosis_pop lttb mad mean median mode "
                         "percentile percentile_approx percentile_cont percentile_disc quantile "
                         "quantile_cont quantile_disc regr_avgx regr_avgy regr_intercept regr_r2 "
                         "regr_slope regr_sxx regr_sxy regr_syy reservoir_quantile sem skewness "
                         "stddev stddev_pop stddev_samp var_pop var_samp variance wavg "
                         "weighted_avg",
};

AggregateKind aggregate_kind(const char *function) {
    const Str wanted = str_of(function);
    for (AggregateKind kind = AGGREGATE_ADDITIVE; wanted.len && kind <= AGGREGATE_OF_ALL; kind++)
        for (Str rest = str_of(names[kind]), name; str_split(&rest, ' ', &name);)
            if (caseless_equal(name, wanted)) return kind;
    return NOT_AN_AGGREGATE;
}
