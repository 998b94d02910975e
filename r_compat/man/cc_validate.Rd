\name{cc_validate}
\alias{cc_validate}
\title{Validate a Risk Model for the Population}
\description{
Puts a model on the population's scale, and measures its calibration, its fit in the tails and its
discrimination. Without \code{newdata} the validation is apparent: it is on the data that the model was fitted to.
}
\usage{
cc_validate(x, design, ..., data = NULL, newdata = NULL,
            newdata_design = NULL, outcome = NULL, by = NULL,
            thresholds = NULL, risk_multiples = NULL, compare = NULL,
            contrasts = NULL, risk_curves = NULL, prevalences = NULL,
            cbrm_table = NULL, statistics = NULL, primary_test = NULL,
            grid = NULL, p_values = NULL, draws = NULL, bootstrap = NULL,
            risk_scale = NULL, seed = NULL, r_check = TRUE,
            newdata_counts = NULL,
            centres = NULL,
            newdata_imputations = NULL, adjust = NULL)
}
\arguments{
\item{x}{A binomial \code{\link{glm}} or an \code{rms::lrm}; a \code{survival::clogit}; a
  \code{survey::svyglm}; a \code{survival::coxph} or an \code{rms::cph}; a formula;
  a \link[=cc_published]{finished model}; or population risks, as a vector or as
  the name of a column of \code{data}.}
\item{design}{How the model's own sample, or that of the risks, was drawn. See \link{designs}.}
\item{\dots}{How to fit a formula, and how to read the outcome: see the section below.}
\item{data}{A data frame or a \code{mids}, for a formula, a finished model or risks. A fit brings its own.}
\item{newdata, newdata_design}{Other people to validate the model on, and how they were drawn.}
\item{newdata_imputations}{The column that numbers the imputed copies in \code{newdata}. A \code{mids} needs none.}
\item{newdata_counts}{The name of a column of \code{newdata} that counts people, or \code{FALSE} if each row is one
  person. It is needed where other data have the column that counted the model's own people.}
\item{outcome}{For risks, the outcomes: a vector, or the name of a column. For \code{newdata}, the name of the
  outcome's column, if the formula's left side does not apply to them.}
\item{by}{Names of columns whose levels are subgroups. Each gets a test of whether its levels differ.}
\item{centres}{The name of a column of hospitals or sites. Their AUC, O/E and slope are pooled, with the range to
  expect in a new centre: see \code{$tables$pooled}. On a fit's own data, each is scored by the fit to the others.}
\item{thresholds}{Risks at or above which people are flagged.}
\item{risk_multiples}{Gives the share of the population at each multiple of its mean risk.}
\item{compare}{A model or a list of models, for paired differences. Each is a fit to rows of the data that
  \code{design} describes, a finished model, a vector of population risks, or the name of such a column. The list's names label
  them. For a fit to another sample, give its \code{\link{cc_model}}.}
\item{contrasts, risk_curves}{A list of pairs of profiles, such as
  \code{list(list(list(age = 70), list(age = 50)))}; and names of predictors to draw risk against. Both need a
  formula that \code{\link{cc_save_model}} could save.}
\item{prevalences}{Shows how the conclusions move across these.}
\item{cbrm_table}{\code{TRUE} adds the table of \code{\link{cbrm_table}} to the result and its report.}
\item{statistics}{Compute only these, such as \code{c("auc", "tail_max")}, and no curves.}
\item{primary_test}{The test that is named in advance, by default \code{"tail_max"}. The others get Holm's
  adjustment.}
\item{grid}{The tail max-test's grid: 5 (the default), 10, or a list with any of \code{lower_shares},
  \code{upper_shares}, \code{lower_risks} and \code{upper_risks}.}
\item{p_values, draws}{\code{"simulated"} scores (the default, 9,999 draws), the parametric \code{"bootstrap"}
  (999 refits), or \code{"asymptotic"}.}
\item{bootstrap}{So many resamples give the AUC a percentile interval and, on the model's own data, correct for
  optimism.}
\item{risk_scale}{\code{"sample"} if the risks are those of a sample drawn like this one, and not yet corrected.
\code{"score"} if they only rank people: \code{thresholds}, and any columns in \code{compare}, are then scores too.}
\item{adjust}{What a score is adjusted for, such as \code{~ age + sex}: columns of \code{data}.}
\item{seed}{For everything random. By default it is drawn from R's generator, so \code{\link{set.seed}} makes a
  run repeatable.}
\item{r_check}{Have independent R code recompute the numbers. If the command cannot use R, the result says so.}
}
\section{Arguments for fitting}{
With a formula, \code{\dots} takes these. Risks and fits take \code{case_value} and \code{counts}.
\describe{
\item{\code{family}}{\code{"multiplicative"} (logistic, the default), \code{"additive"} or \code{"probit"}.}
\item{\code{genotypes}}{Columns, or patterns such as \code{"rs*"}, that hold genotypes. People who lack some are
  kept. Where the formula names none of a pattern's columns, all are added. The command then reads the formula
  itself, and knows R's usual functions only.}
\item{\code{complete_cases}}{\code{TRUE} leaves out people who lack a genotype.}
\item{\code{cohorts}, \code{heterogeneous}}{The name of a column of studies that each get an intercept; and
  whether each gets its own effects too.}
\item{\code{firth}}{\code{TRUE} uses Firth's penalised likelihood.}
\item{\code{not_missing}}{Real values that look like codes for missing, as in \code{"skin=99"} or
  \code{list(skin = 99)}. Otherwise a repeated code, or \code{"unknown"} among numbers, is an error. A fit takes
  this too. Set the values that do mean missing to \code{NA}.}
\item{\code{case_value}}{The outcome's value for a case, where that is not evident. A fit must model that
  value, so it must be a factor's second level.}
\item{\code{imputations}}{The column that numbers the imputed copies in \code{data}, such as \code{".imp"}. The
  results are pooled. \code{data} may instead be a \code{mids} from mice.}
\item{\code{counts}}{The name of a column that says how many people each row stands for. For a fit, \code{TRUE}
  says that its prior weights do.}
}
Totals among counts, and undeclared imputations, are refused. With any model or risks, \code{all_rows = TRUE} declares
that rows which look like those are other people.
}
\section{Follow-up}{
For a risk within some time, write \code{Surv(time, status)} or \code{Surv(entry, exit, status)} on the left of a
formula. For risks, or for \code{newdata}, \code{outcome} is that text in quotes, a \code{Surv} object, or the name
of a column that holds one. In a formula or in quotes, the status is read as it stands, so 0, 1 and 2 can be
censored, the event and a competing event. \code{\dots} takes these, which apply to a formula's data and to
\code{newdata} alike.
\describe{
\item{\code{horizon}}{The time from entry within which risks are meant.}
\item{\code{case_value}}{Of several kinds of event, the one predicted. The others compete with it. With a fit, it
  describes the follow-up in \code{newdata}.}
\item{\code{censored_value}}{The status that means censored, or several, where it is not 0.}
\item{\code{censoring}, \code{censoring_by}}{\code{"risk"} (the default) lets drop-out depend on risk, and
  \code{"pooled"} does not; and a column, such as the centre, within whose levels either holds.}
}
A formula is fitted as a weighted regression of the event by the horizon. A Cox fit is not fitted again: its risks
are those of \code{survfit} at the \code{horizon}. It must be of a cohort, or have the design's sampling weights.
Strata, start and stop times, time-varying terms, offsets, frailties, penalties and multi-state fits are refused:
validate their predicted risks. If the fit censored a competing event, its risks are those of a world without that
event. Give the status with every kind of event as the \code{outcome} of \code{newdata} to see how far they are out.
}
\section{Which fits are taken}{
R builds the model matrix and the offset, so any terms and contrasts will do. The model is fitted again from
them, to full convergence. If that changes it, as fractions that differ by stratum can, a note says so.

Rows that \code{na.action} dropped are counted, because they lower the sampling fractions. With \code{subset},
the design describes the subset. Aliased terms are left out, with a note. Counts and proportions with their totals
are taken as people. Other prior weights need \code{counts = TRUE} or a \code{\link{weighted}} design. Firth's fit
by \code{brglm2::brglmFit} stays Firth's.

Refused, with the reason: other families and classes of fit; other links, but for a probit fit to a cohort or
with sampling weights; \code{quasibinomial} without a weighted design; a penalised or ordinal \code{lrm}, or one
from \code{robcov} or \code{bootcov}; a factor outcome with more than two levels, or whose last level is not the
case, evidently or by \code{case_value}; and a fit that no longer
matches its data. For \code{newdata}: unseen levels, and terms such as \code{I(x - mean(x))} that would change
their meaning.
}
\value{An object of class \code{\link{ccreport_result}}.}
\seealso{\code{\link{cc_report}}, \code{\link{cc_population_risk}}, \code{\link{cc_tail_test}}}
\examples{
if (cc_available()) withAutoprint({
  fit <- glm(cbind(ncases, ncontrols) ~ agegp + alcgp + tobgp, binomial, esoph)
  set.seed(1)
  # The prevalence is only an illustration.
  cc_validate(fit, case_control(prevalence = 0.003), by = "tobgp", r_check = FALSE)
})
}
