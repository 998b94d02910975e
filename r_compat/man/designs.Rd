\name{designs}
\alias{designs}
\alias{case_control}
\alias{cohort}
\alias{matched}
\alias{weighted}
\title{How a Sample Was Drawn}
\description{
Every estimate, interval and test honours the design, so there is no default.

\code{cohort}: people were sampled without regard to their outcome.

\code{case_control}: cases and controls were sampled separately. Give both sampling fractions, or the prevalence,
or neither. With neither there are odds ratios, the AUC and tests of shape, but no absolute risk.

\code{matched}: controls were individually matched to cases. It takes a formula or a \code{clogit} fit, and gives
odds ratios, the AUC within sets, the slope and tests of shape.

\code{weighted}: each person was sampled with a known probability, which may depend on anything.
}
\usage{
cohort()

case_control(..., prevalence = NULL, case_fraction = NULL,
             control_fraction = NULL, prevalence_interval = NULL,
             strata = NULL, shares = NULL, matched_sets = NULL)

matched(matched_sets = NULL)

weighted(weights = NULL, inclusion_probabilities = NULL, strata = NULL)
}
\arguments{
\item{\dots}{Must be empty. A bare number could be read in several ways, so each argument needs its full name.}
\item{prevalence, prevalence_interval}{The share of the population that are cases, and its 95\% interval.}
\item{case_fraction, control_fraction}{The share of the population's cases, and of its controls, that are in
  the data. Count everyone in the data: the fractions are lowered for any rows that the model drops.}
\item{strata}{For \code{case_control}, the name of the column on which controls were frequency matched. The other
  values may then be vectors named by stratum, and the intervals a named list. For \code{weighted}, the names of
  the columns within which the number sampled was fixed.}
\item{shares}{With a prevalence for each stratum: the strata's sizes in the population, on any scale.}
\item{matched_sets}{For \code{matched}, the name of the column of sets, or a set for each row of the data. A
  \code{clogit} fit needs neither. For \code{case_control}, \code{FALSE} says that a model's many small groups are
  not such sets.}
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
matched("set")
cohort()
}
