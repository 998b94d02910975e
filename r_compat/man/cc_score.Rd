\name{cc_score}
\alias{cc_score}
\title{Compute a Polygenic Score}
\description{Sums each variant's weight times the dosage of its effect allele, over PLINK files of any size.
A missing call takes the variant's mean dosage.}
\usage{
cc_score(genotypes, weights, min_matched = 0.75)
}
\arguments{
\item{genotypes}{The paths of \file{.bed} or \file{.pgen} files, or a pattern such as \code{"chr*.pgen"}.}
\item{weights}{The path of a PGS Catalog scoring file, or a data frame with the columns \code{effect_allele},
\code{effect_weight}, and \code{rsID} or \code{chr_name} and \code{chr_position}.}
\item{min_matched}{The least share of the score's variants that the genotypes must have.}
}
\value{A data frame of \code{IID} and \code{score}, with \code{FID} too if an IID repeats. Its attribute
\code{variants} says what became of each variant. Add phenotypes with \code{merge(all = TRUE)}: a report names
the score as long as the column is called \code{score}.}
\examples{
if (cc_available()) {
  stem <- tempfile()
  writeBin(as.raw(c(0x6c, 0x1b, 0x01, 0x78)), paste0(stem, ".bed"))
  writeLines("1 rs1 0 100 A G", paste0(stem, ".bim"))
  writeLines(paste(0, letters[1:4], 0, 0, 0, -9), paste0(stem, ".fam"))
  cc_score(paste0(stem, ".bed"), data.frame(rsID = "rs1", effect_allele = "A", effect_weight = 0.2))
}
}
