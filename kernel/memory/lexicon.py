"""The words that carry no topic, and the English forms that no stemmer can bring together."""


def _words(text: str) -> list[str]:
    return text.split()


# Without accents. A word of another language is left out if it means something in English.
STOP_WORDS = frozenset(
    _words("""
    a about above after again all also am an and any anyone anything are as at be because been before being below
    between both but by can cannot could did do does doing done down during each either else ever few for from had has
    have having he her here hers herself him himself his how i if in into is it its itself just many me might more most
    much must my myself no nor not now of off on once only onto or other our ours ourselves out over own same shall
    she should so some someone something such than that the their theirs them themselves then there these they this
    those through to too under until up upon us very was we were what when where whether which while who whom whose
    why will with would yet you your yours yourself yourselves
    hello hey hi oh ok okay please really thank thanks yeah yes
    discuss discussed happen happened mention mentioned mentions said say says talk talked tell told

    а без бы был была были было быть в вам вас во вот все всё вы где да для до его ее ей ему если есть еще же за и из
    или им их к как какая какие какое какой когда кто куда ли меня мне мной мое моего моей мои моих мой мою моя мы на
    нам нас наш наша не него нее нет ни но ну о об он она они оно от по под почему при про с сколько со так там те тебе
    тебя то только тот тут ты у уже чем что чтобы эта эти это этот я

    au aux avec ce cette dans de des du elle en est et il ils je la le les ma mes mon ne nous ou pas pour qu que quel
    quelle qui quoi sont sur tu un une vous
    como con cual cuando del donde el ella es esta las lo los mi mis para por quien se su sus una uno yo
    auf das dem der ein eine einen er fur ich im ist mein meine meinen mit nicht sie sind und von wann wer wie wir wo zu
    """)
)

# Chinese and Japanese are written without spaces, so these separate the words around them.
STOP_CHARACTERS = "的了是我你您他她它们們在有和与與也都就吗嗎呢吧啊这這那哪个個什么麼谁誰怎很不私何"
STOP_KANA = _words(
    "でした ました ません ですか ますか です ます して した する から まで これ それ あれ この その どこ いつ なに"
)
PARTICLES = "はがをのにでとも"

IRREGULAR = {
    form: forms.partition(":")[0]
    for forms in _words("""
    become:became begin:began,begun break:broke,broken bring:brought build:built buy:bought catch:caught
    choose:chose,chosen come:came dig:dug draw:drew,drawn drink:drank,drunk drive:drove,driven eat:ate,eaten
    fall:fell,fallen feed:fed feel:felt fight:fought find:found fly:flew,flown forget:forgot,forgotten
    freeze:froze,frozen get:got,gotten give:gave,given go:went,gone,goes grow:grew,grown hang:hung hear:heard
    hide:hid,hidden hold:held keep:kept know:knew,known lead:led learn:learnt leave:left lend:lent lose:lost make:made
    mean:meant meet:met pay:paid ride:rode,ridden run:ran see:saw,seen sell:sold send:sent shoot:shot show:shown
    sing:sang,sung sit:sat sleep:slept speak:spoke,spoken spend:spent stand:stood steal:stole,stolen swim:swam,swum
    take:took,taken teach:taught think:thought throw:threw,thrown understand:understood wake:woke,woken
    wear:wore,worn win:won write:wrote,written
    child:children foot:feet knife:knives man:men mouse:mice person:people tooth:teeth wife:wives woman:women
    """)
    for form in forms.partition(":")[2].split(",")
}
