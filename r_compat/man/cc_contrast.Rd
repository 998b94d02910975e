\name{cc_contrast}
\alias{cc_contrast}
\title{The Risk Ratio and Risk Difference of Two Profiles}
\description{
The population risks of two profiles, their ratio and their difference, with 95\% intervals. Variables that the
profiles leave out are averaged over \code{population}, or else over the fit's own sample, weighted by its design.
}
\usage{
cc_contrast(x, design, ..., first, second, data = NULL, population = NULL,
  population_weights = NULL, population_counts = NULL)
}
\arguments{
\item{x, design, \dots, data}{A fit or a formula, and how its sample was drawn, as in \code{\link{cc_validate}}.
Or a \link[=cc_published]{finished model}, with none of the others.}
\item{first, second}{Named lists, or data frames of one row, with values for the same variables. Write these two
names in full.}
\item{population}{A data frame or a path: people who represent the population. A finished model holds nobody's
data, so it needs this unless the profiles set every variable.}
\item{population_weights, population_counts}{The names of its column of weights, and of people in each row.}
}
\value{
A data frame of \code{quantity}, \code{estimate}, \code{lower}, \code{upper}, \code{p_value} and
\code{outside_range}. Its attribute \code{notes} holds any warning.
}
\examples{
if (cc_available()) withAutoprint({
  fit <- glm(case ~ spontaneous + induced, binomial, infert)
  # An illustration: this prevalence is made up.
  cc_contrast(fit, case_control(prevalence = 0.05),
    first = list(spontaneous = 1), second = list(spontaneous = 0))
})
}
