\name{cc_calibrate}
\alias{cc_calibrate}
\alias{print.ccreport_model}
\title{Absolute Risk from a Registry's Rates or a Prevalence}
\description{
Joins a model's odds ratios to incidence and competing mortality by age, or sets its mean risk to a prevalence.
The model may be of matched sets, which give no absolute risk on their own.
}
\usage{
cc_calibrate(x, design, ..., data = NULL, incidence = NULL, mortality = NULL,
  per = NULL, age = NULL, years = NULL, rates_by = NULL, prevalence = NULL,
  prevalence_interval = NULL, population = NULL, population_weights = NULL,
  population_counts = NULL)

\method{print}{ccreport_model}(x, ...)
}
\arguments{
\item{x, design, \dots, data}{A fit or a formula, and how its sample was drawn, as in \code{\link{cc_validate}}.
Or a \link[=cc_published]{finished model}, with none of the others.}
\item{incidence, mortality}{Data frames or paths, with the columns \code{age} (single years, or bands such as
\code{"50-54"} and \code{"85+"}) and \code{rate}. Mortality is from other causes.}
\item{per}{The person-years that each rate is for, such as 100000. It has no default.}
\item{age}{The column that holds each person's age in years. Among the cases, it is the age at diagnosis.}
\item{years}{What a risk covers, unless a prediction or a validation says otherwise.}
\item{rates_by}{A column, of the tables and of the people, by which the rates differ.}
\item{prevalence, prevalence_interval}{In place of rates: the population's prevalence, and its 95\% interval.}
\item{population}{A data frame or a path: people who represent the population. Without it, rates are joined to the
fit's own cases, and a prevalence to its whole sample.}
\item{population_weights, population_counts}{The names of its column of weights, and of people in each row.}
}
\value{
A \code{ccreport_model}, which holds nobody's row. \code{\link{cc_population_risk}} and \code{\link{cc_save_model}}
take it with no design. \code{cc_validate(model, design, data = people)} validates it on those people.
}
\examples{
if (cc_available()) withAutoprint({
  # An illustration: these rates are made up.
  rates <- data.frame(age = c("20-29", "30-39", "40-49"), rate = c(300, 500, 200))
  model <- cc_calibrate(case ~ spontaneous + induced, matched("stratum"), data = infert,
    incidence = rates, per = 1e5, age = "age", years = 5)
  cc_population_risk(model, newdata = data.frame(age = 30, spontaneous = 0:2, induced = 0))
})
}
