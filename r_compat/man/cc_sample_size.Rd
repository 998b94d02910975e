\name{cc_sample_size}
\alias{cc_sample_size}
\title{How Many People a Validation Needs}
\description{
The people, and cases, who give 95\% intervals of stated widths in a typical sample. About half of all samples of
that size give a wider one. Censoring and missing values are not allowed for.
}
\usage{
cc_sample_size(model = NULL, population = NULL, ..., design = NULL,
  widths = NULL, thresholds = NULL, auc = NULL, prevalence = NULL,
  case_share = NULL, departure = NULL, true_risk = NULL,
  population_weights = NULL, population_counts = NULL)
}
\arguments{
\item{model, population}{A \link[=cc_published]{finished model}, and a data frame or a path with people who
represent its population.}
\item{\dots}{Nothing: the later arguments need their names.}
\item{design}{\code{cohort()} or \code{case_control(...)}, without strata or clusters.}
\item{widths}{A named vector: the width of the whole interval for each of \code{observed_expected},
\code{calibration_slope}, \code{auc}, \code{net_benefit}, \code{sensitivity}, \code{specificity} or the like.}
\item{thresholds}{The risks at which people are flagged, for the statistics that need one.}
\item{auc}{In place of a model: the AUC that you expect. The log-odds are then normal in cases and in controls.}
\item{prevalence}{The true event rate. By default it is the design's, or else the model's mean risk.}
\item{case_share}{The share of a case-control sample that are cases, by default a half. Sampling fractions fix it.}
\item{departure}{How the true log-odds differ from the model's, such as \code{c(slope = 0.8)} or
\code{c(shift = 0.2)}.}
\item{true_risk}{Instead, the name of the population's column of true risks.}
\item{population_weights, population_counts}{The names of its column of weights, and of people in each row.}
}
\value{
A data frame of \code{statistic}, \code{people}, \code{cases}, \code{threshold}, \code{interval_width}, the \code{expected}
value and a \code{note}. The study needs the largest. \code{people} is \code{NA} where 5,000,000 are too few. The
attribute \code{notes} says what was assumed.
}
\seealso{The command \command{ccreport sample-size --plan} gives the chance of meeting a plan's criteria.}
\examples{
if (cc_available()) withAutoprint({
  cc_sample_size(design = cohort(), auc = 0.75, prevalence = 0.02,
    widths = c(observed_expected = 0.2, auc = 0.1))
})
}
