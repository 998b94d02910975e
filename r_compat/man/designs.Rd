\name{designs}
\alias{designs}
\alias{case_cohort}
\alias{case_control}
\alias{cohort}
\alias{matched}
\alias{nested}
\alias{weighted}
\title{How a Sample Was Drawn}
\description{
Every estimate, interval and test honours the design, so there is no default.

\code{cohort}: people were sampled without regard to their outcome.

\code{case_control}: cases and controls were sampled separately. Give both sampling fractions, or the prevalence,
or neither. With neither there are odds ratios, the AUC and tests of shape, but no absolute risk.

\code{matched}: controls were individually matched to cases. It takes a formula or a \code{clogit} fit, and gives
odds ratios, the AUC within sets, the slope and tests of shape.

\code{case_cohort}: a cohort's cases were sampled, and a random subcohort.

\code{nested}: each case's controls were drawn from the cohort's people then at risk. The outcome is a \code{Surv},
on the time scale of the sampling. Both of these work out their weights from the whole cohort's data, and take a
formula or risks.

\code{weighted}: each person was sampled with a known probability, which may depend on anything.

A \code{svydesign} from \pkg{survey} serves as both the design and the data, also as \code{newdata_design}, and a
\code{svyglm} needs neither. Replicate weights, a finite population correction, calibration, two phases and
\code{pps} are refused.
}
\usage{
cohort(clusters = NULL)

case_control(..., prevalence = NULL, case_fraction = NULL,
             control_fraction = NULL, prevalence_interval = NULL,
             strata = NULL, shares = NULL, matched_sets = NULL)

matched(matched_sets = NULL)

case_cohort(subcohort, cohort_size = NULL, strata = NULL)

nested(sampled, controls, strata = NULL)

weighted(weights = NULL, inclusion_probabilities = NULL, strata = NULL,
         clusters = NULL)
}
\arguments{
\item{\dots}{Must be empty. A bare number could be read in several ways, so each argument needs its full name.}
\item{prevalence, prevalence_interval}{The share of the population that are cases, and its 95\% interval.}
\item{case_fraction, control_fraction}{The share of the population's cases, and of its controls, that are in
  the data. Count everyone in the data: the fractions are lowered for any rows that the model drops.}
\item{strata}{For \code{case_control}, the name of the column on which controls were frequency matched. The other
  values may then be vectors named by stratum, and the intervals a named list. For the other designs, the names of
  the columns within which people were drawn.}
\item{clusters}{The name of the column of a survey's primary sampling units, or of the person who has several rows.
  A label names a cluster only within its stratum.}
\item{shares}{With a prevalence for each stratum: the strata's sizes in the population, on any scale.}
\item{matched_sets}{For \code{matched}, the name of the column of sets, or a set for each row of the data. A
  \code{clogit} fit needs neither. For \code{case_control}, \code{FALSE} says that a model's many small groups are
  not such sets.}
\item{subcohort, sampled}{Who is in the subcohort, or in the nested study as a case or a control: the name of a
  column, or \code{TRUE} or \code{FALSE} for each row of the data.}
\item{cohort_size}{Where the data hold only the cases and the subcohort, the size of the whole cohort. With strata,
  a vector named by stratum.}
\item{controls}{The number of controls drawn for each case, or its mean.}
\item{weights, inclusion_probabilities}{Either one: the name of a column, or a number for each row of the data.
  With neither, the prior weights of the fit are the sampling weights.}
}
\value{An object of class \code{ccreport_design}. Its values are checked when it is used.}
\examples{
case_control(prevalence = 0.03, prevalence_interval = c(0.025, 0.036))
case_control(
  case_fraction = 1, control_fraction = c(young = 0.01, old = 0.05),
  strata = "age_group"
)
weighted("w", strata = "case")
weighted("w", strata = "stratum", clusters = "psu")
matched("set")
case_cohort("in_subcohort", cohort_size = 4028)
nested("in_study", controls = 2, strata = "sex")
cohort()
}
