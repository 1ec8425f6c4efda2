package workcore

decision := {"allow": count(reasons) == 0, "reasons": reasons}

reasons contains sprintf("%s may not have a review", [input.actor.name]) if input.resolution.roles.review

yes := true

nonsense := "yes"

lenient := {"allow": "true"}

conflicting := true if input.space
conflicting := false if input.space
