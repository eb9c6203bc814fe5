import java.util.Arrays;
import weka.classifiers.*;
import weka.classifiers.trees.J48;
import weka.core.Instances;
import weka.core.converters.ConverterUtils.DataSource;

/** Scores many learners on many folds in one JVM. Each input line is "TRAIN TEST CLASS OPTIONS...", separated by tabs. */
public class WekaFolds {
    public static void main(String[] args) throws Exception {
        for (String line : new String(System.in.readAllBytes()).split("\n")) {
            String[] fields = line.split("\t");
            Instances train = loadInstances(fields[0]);
            Classifier model = AbstractClassifier.forName(fields[2], Arrays.copyOfRange(fields, 3, fields.length));
            model.buildClassifier(train);
            Instances test = loadInstances(fields[1]);
            Evaluation scores = new Evaluation(train);
            double[] predictions = scores.evaluateModel(model, test);
            int leafCount = model instanceof J48 tree ? (int) tree.measureNumLeaves() : 0;
            System.out.println("result {\"correct_count\": " + (int) scores.correct() + ", \"leaf_count\": " + leafCount
                + ", \"predictions\": " + Arrays.toString(predictions) + "}");
        }
    }

    static Instances loadInstances(String path) throws Exception {
        Instances data = DataSource.read(path);
        data.setClassIndex(data.numAttributes() - 1);
        return data;
    }
}
